"""Clips, sounds and pictures: what a file holds, its frames and samples, and its flashes."""
