"""Which of a job's rows can be reused, and which have to be computed."""

from typing import NamedTuple

from ttlkit.methods.base import Method


class Demand(NamedTuple):
    """The positions of the images that have to be decoded for one method."""

    method: Method
    todo: set[int]
