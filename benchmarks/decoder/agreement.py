"""Writes SSVEPAnalysisToolbox's correlations on seeded data, which the tests compare with ours.

python -m benchmarks.decoder.agreement > tests/decoding/published.json
"""

import json

import numpy as np

from bci_online.arrays import FloatArray, IntArray
from bci_online.decoding.flicker import Flicker
from benchmarks.decoder.peers import PACKAGES, Peer

RATE_HZ = 250.0
FLICKER = Flicker((8.0, 9.4, 11.0, 13.2), (0, 90, 180, 270))


def sample() -> tuple[FloatArray, IntArray, FloatArray]:
    """Training trials (trials, bands, samples, channels), their labels, and test trials."""
    rng, labels = np.random.default_rng(0), np.arange(20) % 4
    angles = 2 * np.pi * np.outer(FLICKER.frequencies_hz, np.arange(200) / RATE_HZ)
    response = np.sin(angles + np.radians(FLICKER.phases_deg)[:, None])[labels, None, :, None]
    trials = 0.2 * response * rng.normal(size=9) + rng.normal(size=(20, 2, 200, 9))
    trials -= trials.mean(axis=2, keepdims=True)
    return trials[:16], labels[:16], trials[16:]


def main() -> None:
    """Print (trials, bands, targets) for each decoder."""
    trials, labels, tests = sample()
    found: dict[str, object] = {"package": PACKAGES[0]}
    with Peer() as peer:
        for name in ("cca", "fbcca", "etrca", "tdca"):
            bands = 1 if name == "cca" else 2
            own, tested = (x[:, :bands].swapaxes(2, 3) for x in (trials, tests))
            peer.fit(name, own, labels, FLICKER, rate_hz=RATE_HZ, mains_hz=50, bands=bands)
            found[name] = peer.predict(tested).scores.round(8).tolist()
    print(json.dumps(found))


if __name__ == "__main__":
    main()
