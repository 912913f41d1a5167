"""The papers' benchmarks and users' own: what their classes are, and which images carry which label."""

from ttlkit.data.benchmark import Benchmark, Dataset, Example
from ttlkit.data.loading import data_root, describe, load
from ttlkit.data.manifests import names

__all__ = ["Benchmark", "Dataset", "Example", "data_root", "describe", "load", "names"]
