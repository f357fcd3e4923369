"""Decoding EEG as it arrives."""

from bci_online.decoding.flicker import Decision, Flicker
from bci_online.decoding.online.decoder import OnlineDecoder

__all__ = ["Decision", "Flicker", "OnlineDecoder"]
