"""The results that the manual's pages print as plain text, against the book's records."""

import numpy as np
import pandas as pd
from pages import ROOT

import ttlkit
from ttlkit.records.statistics import calibration_error
from ttlkit.reporting.export import Report
from ttlkit.reporting.variants import variants_of


def page(name):
    return (ROOT / "book" / f"{name}.md").read_text(encoding="utf-8")


def test_the_example_report_is_what_ttlkit_prints():
    records = ttlkit.evaluate(["clip", "ttl"], ["flowers102", "eurosat"], limit=300, scale="published")
    assert Report.of(variants_of(records), "clip").terminal() in page("statistics")


def test_the_page_on_photos_gives_the_measured_confidences():
    table = pd.read_csv(ROOT / "results/ttl-confidence.csv")
    table["right"] = (table.prediction == table.label).astype(float)
    assert f"TTL was right on {table.right.mean():.0%} of these images" in page("photos")
    for row, column in {"TTL's own": "ttl_confidence", "CLIP's, as in the table": "clip_confidence"}.items():
        errors = [
            calibration_error(part.right.to_numpy(), part[column].to_numpy())
            for _, part in table.groupby("dataset")
        ]
        assert f"| {row} | {table[column].mean():.0%} | {np.mean(errors):.0f} points |" in page("photos")
