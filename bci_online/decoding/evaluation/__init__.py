"""Training on marked recordings, decoding them, and comparing decoders."""
