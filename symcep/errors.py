"""The errors that symcep raises on purpose. Every error for bad input is a `ValueError`."""


class ModelError(ValueError):
    """A model cannot be derived as declared. The message says what to change."""
