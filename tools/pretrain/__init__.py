"""Rebuilding the SSVEP network's shipped weights."""
