"""The DBN, SSVEP and state decoders, stopping and evaluation."""
