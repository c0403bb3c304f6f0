"""The error that bad input raises."""


class InputError(ValueError):
    """Data or options that cannot be used; the message names the cause and the remedy."""
