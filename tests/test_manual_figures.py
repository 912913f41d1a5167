"""The results that the manual's pages print as plain text, against the book's records."""

from pages import ROOT

import bookkit as bk
import ttlkit
from ttlkit.reporting.export import Report
from ttlkit.reporting.variants import variants_of


def page(name):
    return (ROOT / "book" / f"{name}.md").read_text(encoding="utf-8")


def test_the_example_report_is_what_ttlkit_prints():
    records = ttlkit.evaluate(["clip", "ttl"], ["flowers102", "eurosat"], limit=300, scale="published")
    assert Report.of(variants_of(records), "clip").terminal() in page("statistics")


def test_the_page_on_photos_gives_ttls_own_confidence():
    records = ttlkit.evaluate("ttl", bk.TTL_DATASETS, limit=300, scale="published")
    report = ttlkit.report(records)
    row = f"| TTL's own | {records.confidence.mean():.0%} | {report.calibration_error.mean():.0f} points |"
    assert row in page("photos")
    assert f"TTL was right on {report.accuracy.mean():.0f}% of these images" in page("photos")
