"""SSVEP decoding on the public recordings, beside the published packages."""
