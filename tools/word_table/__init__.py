"""Rebuilding the speller's table of which English word follows which."""
