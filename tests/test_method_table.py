import importlib
import pkgutil

import numpy as np
import pytest
import torch

from ttlkit.cli import main
from ttlkit.evaluation.method_table import METHODS
from ttlkit.methods.base import Method, Streaming, WholeSet, pack
from ttlkit.records.packing import unpack


@pytest.mark.parametrize("name", METHODS)
def test_an_entry_describes_its_class(name):
    entry = METHODS[name]
    method = entry.load()()
    assert (method.name, set(method.needs)) == (name, set(entry.needs))
    assert isinstance(method, Streaming) == (entry.kind == "stream")
    assert isinstance(method, WholeSet) == (entry.kind == "whole set")


def test_no_named_method_is_missing_from_the_table():
    found = set()
    for package in map(importlib.import_module, ("ttlkit.methods", "ttlkit.baselines")):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            classes = (v for v in vars(importlib.import_module(module.name)).values() if isinstance(v, type))
            found |= {kind for kind in classes if issubclass(kind, Method) and vars(kind).get("name")}
    assert found == {entry.load() for entry in METHODS.values()}


def test_the_command_lists_every_method(capsys):
    assert main(["methods"]) == 0
    listed = [line.split()[0] for line in capsys.readouterr().out.splitlines() if line[:1].isalpha()]
    assert listed == list(METHODS)


def test_the_command_shows_settings_and_suggests_a_name(capsys):
    assert main(["methods", "TTL"]) == 0
    assert "views=64" in capsys.readouterr().out
    assert main(["methods", "ttl_fast"]) == 2
    assert "Did you mean ttl-fast?" in capsys.readouterr().err


def test_packed_vectors_are_little_endian_halves():
    assert pack(torch.tensor([1.0, -2.0])) == "ADwAwA=="  # the bytes 00 3C 00 C0
    np.testing.assert_array_equal(unpack("ADwAwA=="), [1, -2])
