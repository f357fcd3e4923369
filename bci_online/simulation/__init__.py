"""A virtual participant and amplifier."""
