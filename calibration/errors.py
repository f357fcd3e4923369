"""The package's one error."""


class CalibrationError(ValueError):
    """Something the caller can put right. The message names the cause and the remedy."""
