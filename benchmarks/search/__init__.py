"""The whole search, on EEG as hard as real."""
