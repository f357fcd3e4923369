"""This package's error."""


class StimulusError(ValueError):
    """Something cannot or may not be shown. The message says why."""
