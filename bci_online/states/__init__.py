"""Emotion and mental state from five-band differential entropy (Zheng and Lu 2015)."""
