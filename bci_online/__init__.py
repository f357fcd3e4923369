"""A real-time SSVEP brain-computer interface that tunes itself to the person in the chair."""
