"""Every `ttlkit` command that the README or the book prints must parse, and name things that exist."""

import re
import shutil
import subprocess
import sys

import pytest
from pages import PAGES, shell_blocks

from ttlkit import InputError, cli, data
from ttlkit.cli.bench import SUITES
from ttlkit.evaluation import runner
from ttlkit.evaluation.method_table import find_entry
from ttlkit.evaluation.specs import parse_methods

BASH = shutil.which("bash")
pytestmark = pytest.mark.skipif(
    sys.platform == "win32" or not BASH, reason="the commands are for a POSIX shell"
)
# The shell expands variables and loops. With no PATH it finds no program, and these only note their words.
LISTENER = r"""
exec 3>&1 >/dev/null; PATH=/nowhere
ttlkit() { printf '%s\0' "$@" >&3; echo >&3; }
launcher() { while [ $# -gt 0 ] && [ "$1 $2" != "-m ttlkit" ]; do shift; done; shift 2 && ttlkit "$@"; }
for name in python python3 torchrun accelerate; do eval "$name() { launcher \"\$@\"; }"; done
"""
READERS_FILE = re.compile(r"\.py:|checkpoint=")  # a method or a checkpoint that only the reader has


def commands_in(blocks, folder):
    script = re.sub(r"(?m)^\$ ", "", "\n".join(blocks))
    done = subprocess.run(
        [BASH, "-c", LISTENER + script], cwd=folder, capture_output=True, text=True, input=""
    )
    assert "syntax error" not in done.stderr and "unexpected EOF" not in done.stderr
    return [line.split("\0")[:-1] for line in done.stdout.splitlines()]


class Planned(Exception):
    """The jobs of a run are made, and the next step would need its images."""


@pytest.fixture
def plan(monkeypatch, benchmark_folder):
    evaluate = runner.evaluate

    def without_images(methods, datasets, **options):
        own = re.compile(r"[/.]|^my-")
        datasets = [benchmark_folder if own.search(str(name)) else name for name in datasets]
        methods = [method for method in methods if not READERS_FILE.search(method)] or ["clip"]
        if re.match(r"local-dir:|.*/.*[./]", options["backbone"]) and "hf-hub:" not in options["backbone"]:
            del options["backbone"]  # the reader's own weights
        options.pop("classes", None)  # the reader's own file
        evaluate(methods, datasets, **options | {"scale": "published"})
        raise Planned

    def plan(words):
        if {"--help", "--version"} & set(words):
            return
        args = cli.make_parser().parse_args(words)
        if args.command == "run":
            with pytest.raises(Planned):
                cli.run.run(args)
        elif args.command == "predict" and not READERS_FILE.search(args.method or ""):
            parse_methods(args.method or "clip")
        elif args.command == "methods":
            list(map(find_entry, args.names))
        elif args.command == "data" and args.action == "download":
            data.describe(args.name)
        elif args.command == "bench":
            assert set(args.suites) <= set(SUITES)
            parse_methods(args.method or "clip")

    monkeypatch.setattr(runner, "evaluate", without_images)
    monkeypatch.setattr("gc.freeze", lambda: None)
    return plan


@pytest.mark.parametrize("page", [page for page in PAGES if shell_blocks(page)], ids=lambda page: page.name)
def test_the_commands_of_a_page_parse_and_plan(page, plan, tmp_path):
    for words in commands_in(shell_blocks(page), tmp_path):
        print("ttlkit", *words)
        plan(words)


def test_commands_are_found_in_loops_and_behind_launchers(tmp_path):
    blocks = [
        "A=x\nfor n in 1 2; do ttlkit run \\\n '$A b' $A$n; done",
        "torchrun --n 4 -m ttlkit report a\nmake b",
    ]
    assert commands_in(blocks, tmp_path) == [["run", "$A b", "x1"], ["run", "$A b", "x2"], ["report", "a"]]


@pytest.mark.parametrize(
    "command",
    [
        "run --dataset eurosat --method ttl",
        "run --dataset eurosatt --method ttl --out a",
        "run --dataset eurosat --method ttl:step=2 --out a",
        "predict a.jpg --classes a,b --method tll",
        "data download flowers",
    ],
)
def test_a_wrong_command_is_noticed(command, plan):
    with pytest.raises((InputError, SystemExit)):
        plan(command.split())
