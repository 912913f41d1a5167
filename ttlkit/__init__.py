"""Test-time robustness for CLIP: TTL, TTR and the methods they are compared with."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use: torch and pandas take seconds, and `ttlkit --help` needs neither.
_HOMES = {
    "InputError": "support.errors",
    "Method": "methods.base",
    "Streaming": "methods.base",
    "WholeSet": "methods.base",
    "Backbone": "backbone",
    "Classifier": "classifier.models",
    "ZeroShot": "classifier.models",
    "TTL": "classifier.models",
    "TTR": "classifier.models",
    "evaluate": "evaluation.runner",
    "published": "records.published",
    "read_records": "records.store",
    "report": "reporting.summary",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ttlkit' has no attribute {name!r}")
    return getattr(import_module(f"ttlkit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
