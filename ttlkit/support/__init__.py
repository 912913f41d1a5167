"""Errors, digests, files and locations, which every other part of the package uses."""
