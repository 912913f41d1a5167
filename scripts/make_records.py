"""Compute the records that the recipe lists and `results/records` lacks: make records

The recipe is data_manifests/recipe/experiments.yaml. Work in progress is kept in unfinished-records/, which
the book does not read, so the command can be stopped and started again at any time. A dataset's part of an
experiment is published when it is finished. A part whose images or weights are missing is passed over.
"""

import argparse
import json
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

import ttlkit
from ttlkit.records.format import SCHEMA
from ttlkit.support.backbone_names import DEFAULT_BACKBONE
from ttlkit.support.files import replacing

ROOT = Path(__file__).resolve().parent.parent
RECIPE = ROOT / "data_manifests/recipe/experiments.yaml"
ROWS_A_FILE = 120_000  # keeps each file under 3 MB

Rule = dict[str, Any]


def parts(experiments: Sequence[dict[str, Any]]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each experiment's name, with the arguments of `evaluate` for one dataset, backbone and seed."""
    for experiment in experiments:
        options = dict(experiment)
        name, datasets = options.pop("name"), options.pop("datasets")
        backbones, seeds = options.pop("backbones", [DEFAULT_BACKBONE]), options.pop("seeds", [0])
        for backbone, seed, dataset in product(backbones, seeds, datasets):
            yield name, options | {"dataset": dataset, "backbone": backbone, "seed": seed}


def folder_for(dataset: str, backbone: str) -> Path:
    return Path(dataset, re.sub(r"[^\w.]+", "-", backbone))


def fill(part: dict[str, Any], published: Path, unfinished: Path, rules: Sequence[Rule]) -> int:
    """Compute and publish one part of an experiment. Returns the number of new rows."""
    place = folder_for(part["dataset"], part["backbone"])
    if (published / place).is_dir():  # so that the published rows are reused
        shutil.copytree(published / place, unfinished / place, dirs_exist_ok=True)
    return publish(ttlkit.evaluate(**part, out=unfinished / place), published / place, rules)


def publish(rows: pd.DataFrame, folder: Path, rules: Sequence[Rule]) -> int:
    """Add rows to a folder of published records, where they replace those of the same image or position."""
    before = list(folder.glob("records-*.parquet"))
    old = ttlkit.read_records(folder) if before else rows[:0]
    same = ["key", "image", "inputs", "position", "prediction"]
    new = rows[~pd.MultiIndex.from_frame(rows[same]).isin(pd.MultiIndex.from_frame(old[same]))]
    if new.empty:
        return 0
    # Whole seconds take a third of the room. Rounding up keeps a row newer than the one it replaces.
    new = without_bulky_details(new, rules).assign(created=lambda kept: kept.created.dt.ceil("s"))
    every = pd.concat([new, old]).astype({"key": str})
    every = every.drop_duplicates(["key", "image"]).drop_duplicates(["key", "position"])
    table = pa.Table.from_pandas(every.sort_values(["key", "position"]), SCHEMA, preserve_index=False)
    table = table.replace_schema_metadata(SCHEMA.metadata)
    folder.mkdir(parents=True, exist_ok=True)
    files = {
        folder / f"records-{i}.parquet": start for i, start in enumerate(range(0, len(table), ROWS_A_FILE))
    }
    for path, start in files.items():
        with replacing(path) as file:
            pq.write_table(table.slice(start, ROWS_A_FILE), file, compression="zstd", compression_level=15)
    for path in set(before) - set(files):
        path.unlink()
    return len(new)


def without_bulky_details(rows: pd.DataFrame, rules: Sequence[Rule]) -> pd.DataFrame:
    """Remove each field from the details of the images that lie beyond the first rule that fits the row."""
    rows = rows.reset_index(drop=True)
    limits = {rule["field"]: pd.Series(2**31, rows.index) for rule in rules}
    for rule in reversed(rules):
        fits = rows.query(rule["where"]).index if "where" in rule else rows.index
        limits[rule["field"]].loc[fits] = rule["images"]
    details = [json.loads(text) for text in rows.details]
    for field, limit in limits.items():
        for index in rows.index[rows.position >= limit]:
            details[index].pop(field, None)
    return rows.assign(details=[json.dumps(entry, separators=(",", ":")) for entry in details])


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help="the experiments to fill; all by default")
    parser.add_argument("--list", action="store_true", help="name the experiments, and compute nothing")
    parser.add_argument("--recipe", type=Path, default=RECIPE, help="another recipe")
    parser.add_argument("--root", type=Path, default=ROOT, help="the folder that holds results/records")
    options = parser.parse_args(arguments)
    recipe = yaml.safe_load(options.recipe.read_text(encoding="utf-8"))
    experiments = recipe["published"] + recipe["not_run"]
    if unknown := set(options.names) - {experiment["name"] for experiment in experiments}:
        parser.error(f"the recipe has no experiment called {min(unknown)}; --list shows the names")
    chosen = [experiment for experiment in experiments if experiment["name"] in options.names] or experiments
    if options.list:
        for experiment in chosen:
            print(f"{experiment['name']}: {', '.join(experiment['datasets'])}")
        return 0

    published, unfinished = options.root / "results/records", options.root / "unfinished-records"
    passed_over = []
    for name, part in parts(chosen):
        title = f"{name} on {part['dataset']} with {part['backbone']}, seed {part['seed']}"
        try:
            print(f"{title}: {fill(part, published, unfinished, recipe['details']):,} new rows", flush=True)
        except ttlkit.InputError as error:
            passed_over.append(f"{title}: {error}")
    if passed_over:
        print("\nThese parts were passed over:", *passed_over, sep="\n- ", file=sys.stderr)
    return int(bool(passed_over))


if __name__ == "__main__":
    sys.exit(main())
