"""Rebuilding the SSVEP network's shipped weights from synthetic EEG."""
