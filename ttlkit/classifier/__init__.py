"""Labelling a user's own photos with `predict`."""

DEFAULT_METHOD = "consensus"  # of `Classifier` and of `ttlkit predict`
