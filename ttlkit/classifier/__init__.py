"""Labelling a user's own photos with `predict`."""
