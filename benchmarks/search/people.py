"""The participants of the search benchmarks."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from bci_online.simulation.borrowed import BorrowedHead, Donor
from bci_online.simulation.person import Traits, VirtualPerson

TUNING_SEEDS = 1000  # designs are compared from here on, and only on the first four donors
TUNED_ON = 8  # recordings
KINDS = {
    "typical": ("Typical", Traits()),
    "misleading": ("Misleading priors", Traits()),
    "weak": ("Half as strong", Traits(strength=0.5)),
    "varying": ("Trials vary by 50%", Traits(spread=0.5)),
    "simulated": ("Simulated heads", Traits()),
    "absent": ("No response", Traits(strength=0)),
    "leak": ("Only a leak of light", Traits(strength=0, leak=10)),
}


def data(name: str) -> Path:
    if not (folder := os.environ.get("BCI_ONLINE_DATA")):
        raise SystemExit("Set BCI_ONLINE_DATA to the folder of public recordings.")
    return Path(folder, name)


def recordings() -> list[Path]:
    return sorted(data("kalunga").glob("*.fif"))


def recording_of(seed: int) -> int:
    """Which recording a seed borrows."""
    return seed % (TUNED_ON if seed >= TUNING_SEEDS else len(recordings()))


@cache
def donor(number: int) -> Donor:
    return Donor.of(recordings()[number], data("kalunga") / "targets.toml")


def person(seed: int, kind: str) -> VirtualPerson:
    """Someone who borrows a Kalunga recording, unless their kind is "simulated"."""
    traits = KINDS[kind][1]
    traits = replace(traits, leak=traits.leak * 10.0 ** (seed % 3 - 1))  # faint to glaring
    head = None if kind == "simulated" else BorrowedHead(donor(recording_of(seed)), seed)
    population = "atypical" if kind == "misleading" else "typical"
    return VirtualPerson(seed, traits=traits, population=population, head=head)


class Unhurried:
    """Someone who needs ``need_s`` after a flicker to find the next cued key.

    Until then their eyes stay on the key that they last selected.
    """

    def __init__(self, person: VirtualPerson, need_s: float) -> None:
        self.labels, self.rate_hz, self.eeg = person.labels, person.rate_hz, person.eeg
        self._person, self._need_s = person, need_s
        self._found_s, self._last = 0.0, None

    def see(self, time_s: float, marker: Mapping[str, Any]) -> None:
        late_s = self._found_s - time_s
        if marker["event"] == "flicker" and marker["free"] and late_s > 0:
            self._person.see(time_s, {**marker, "cue": self._last})
            turned = np.add(marker["phases_deg"], 360 * late_s * np.array(marker["frequencies_hz"]))
            time_s, marker = self._found_s, {**marker, "phases_deg": turned.tolist()}
        elif marker["event"] == "still" and marker["chosen"] is not None:
            self._found_s, self._last = time_s + self._need_s, marker["chosen"]
        self._person.see(time_s, marker)
