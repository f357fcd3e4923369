"""Which interface to try next."""
