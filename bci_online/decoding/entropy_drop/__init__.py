"""The default decoder: each target's drop in differential entropy, read by the DBN."""
