"""Simulated people, whose alpha over O1 and O2 is stronger when "calm" than when "busy"."""

from dataclasses import replace

import numpy as np

from bci_online.states.dataset import Example
from bci_online.states.scale import Rating, Scale
from bci_online.states.windows import Windows
from tests.recordings.made import raw_of

CHANNELS = ("Fp1", "Fp2", "T7", "T8", "O1", "O2")


def examples(people=3, seconds=30, effect=0.8, calm_sd=0.2):
    random, found = np.random.default_rng(0), []
    for person in range(people):
        own = 2.5 + 0.2 * random.normal() + 0.03 * random.normal(size=(6, 5))
        for label in ("calm", "busy"):
            entropy = own + (calm_sd if label == "calm" else 0.2) * random.normal(
                size=(seconds, 6, 5)
            )
            entropy[:, 4:, 2] += effect * (label == "calm")
            found.append(Example("", label, f"p{person}", Windows.from_entropy(CHANNELS, entropy)))
    return found


def eeg_uv(label, seconds=20, rate_hz=200, seed=0):
    samples = 10 * np.random.default_rng(seed).normal(size=(seconds * rate_hz, 6))
    alpha = np.sin(2 * np.pi * 10 * np.arange(len(samples)) / rate_hz)
    samples[:, 4:] += (20 if label == "calm" else 0) * alpha[:, None]
    return samples


def write_study(folder):
    """Three people's recordings, and the table of them."""
    lines = ["file,label,group"]
    for seed, label in enumerate(["calm", "busy"] * 3):
        name = f"p{seed // 2} {label}_raw.fif"
        raw_of(eeg_uv(label, seed=seed), CHANNELS, 200).save(folder / name, verbose="error")
        lines.append(f"{name},{label},p{seed // 2}")
    (folder / "labels.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder / "labels.csv"


def session(labels, seconds=15, effect=0.8, group="p", seed=0):
    """One recording of trials with these labels, or with these ratings from 1 to 9."""
    random, found = np.random.default_rng(seed), []
    for number, label in enumerate(labels):
        rating = None if isinstance(label, str) else Rating(label, Scale("calm", 1, 5, 9))
        entropy = 2.5 + 0.2 * random.normal(size=(seconds, 6, 5))
        entropy[:, 4:, 2] += effect * (label / 9 if rating else label == "calm")
        windows = Windows.from_entropy(CHANNELS, entropy)
        windows = replace(windows, onsets_s=windows.onsets_s + number * seconds)
        name = rating.scale.label(label) if rating else label
        found.append(Example("", name, group, windows, group, rating=rating))
    return found
