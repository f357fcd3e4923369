"""A virtual participant and amplifier."""

MAKER = "bci-online simulation"  # in a stream's header, this marks its EEG as simulated
