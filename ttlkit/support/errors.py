"""The errors that ttlkit raises on purpose."""


class InputError(ValueError):
    """Something the user supplied cannot be used. The message is one line: the cause, then the fix."""


class ImageError(InputError):
    """One image cannot be read. A run records it and goes on with the others."""
