"""Labelling a user's own photos with `predict`."""

DEFAULT_METHOD = "ttl"  # of `Classifier` and of `ttlkit predict`
