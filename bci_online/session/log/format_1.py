"""Opening sessions of format 1. Nothing on the disk is changed.

Format 1 stored the study's text alone, so the defaults that it meant are kept here. Its entries
left the interface, and what a control was about, to be worked out from the entries before them.
"""

import hashlib
from typing import Any

from bci_online.session.config.study import Study
from calibration.confirmation import confirmation_order

Json = dict[str, Any]

_DEFAULTS: dict[str, Json] = {
    "display": {"screen": 0, "virtual": False},
    "amplifier": {"network": "local", "silence_s": 1.0, "wait_s": 600.0},
    "targets": {"count": 4, "waveform": "sine"},
    "search": {"blocks": 15, "method": "tuning", "objective": "ersp", "score_window_s": 0.25}
    | {"two_stage": False, "learn_from_earlier": False, "layout": "targets", "choose": "best"},
    "protocol": {"instructions_s": 15.0, "background_s": 30.0, "trials": 8, "cue_s": 1.0}
    | {"baseline_s": 2.0, "flicker_s": 4.0, "feedback_s": 0.5, "rest_s": 10.0, "max_repeats": 4}
    | {"max_dropped_frames": 0, "confirmation_pairs": 3, "calibration_trials": 16}
    | {"rest_after_blocks": True},
    "decoder": {"name": "dbn", "window_s": 1.0, "start_s": 0.14, "dynamic_stopping": False},
    "state": {"extra_rest_s": 20.0},
    "use": {"pause_s": 1.0, "timeout_s": 15.0}
    | {"speller_keys": [*"ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.,⌫"]},
    "limits": {"max_area_share": 0.25, "max_depth": 1.0, "min_frequency_hz": 3.0}
    | {"max_frequency_hz": 60.0, "max_red_share": 0.6, "max_trial_s": 5.0, "max_stretch_s": 60.0}
    | {"max_total_s": 1200.0, "min_rest_s": 10.0},
}
_FACTORS = {  # the prior held on any range
    "frequency_hz": {"range": [5, 25], "prior": {"mean": 15, "sd": 4}},
    "colour": {"range": [0, 255], "prior": {"mean": 255, "sd": 90}},
    "size_deg": {"range": [0.5, 10], "prior": {"mean": 5.5, "sd": 3}},
    "spacing_deg": {"range": [0, 10], "prior": {"mean": 5, "sd": 2.5}},
}


def with_defaults(given: Json) -> Json:
    """A study file's keys, with what format 1 meant by those that it leaves out."""

    def filled(defaults: dict[str, Json], tables: Json) -> Json:
        own = {name: tables.get(name, {}) for name in defaults}
        return tables | {
            name: defaults[name] | table
            for name, table in own.items()
            if isinstance(table, dict) and "fixed" not in table
        }

    study = filled(_DEFAULTS | {"factors": {}}, given)
    if isinstance(study["factors"], dict):
        study["factors"] = filled(_FACTORS, study["factors"])
    return study


def study_digest(text: bytes) -> str:
    """The fingerprint that the first entry has of the study file, whatever its line endings."""
    return hashlib.sha256(b"\n".join(text.splitlines())).hexdigest()


class Migration:
    """Give it a log's lines in order. Those of a part that a later version added pass unchanged."""

    def __init__(self, study: Study, seed: int) -> None:
        self._study, self._old = study, True
        self._arms = confirmation_order(study.pace.pairs[-1], seed)
        self._proposal: Json = {}
        self._interface: Json = {}
        self._searched: list[Json] = []
        self._block: int | None = None
        self._rated: int | None = None
        self._next = self._calibrated = 0
        self._controls: dict[str, Json] = {}

    def __call__(self, line: Json) -> None:
        """Bring a line up to date, and any earlier note that it explains."""
        if line["event"] == "part":
            self._old = line.setdefault("format", 1) == 1
            self._controls.clear()
        if self._old and (upgrade := getattr(self, f"_on_{line['event']}", None)):
            upgrade(line)

    def _on_note(self, line: Json) -> None:
        if line["kind"] in ("veto", "repeat"):
            self._controls[line["kind"]] = line  # which counts only once a rest has taken it up
        else:
            line["block"] = self._rated if line["kind"] == "comfort" else self._block

    def _on_rest(self, line: Json) -> None:
        rested = line["rested"]
        rested["cut"] = bool(rested["veto"] or rested["repeat"] or rested["comfort"])
        if rested["veto"]:
            self._controls.pop("veto", {})["interface"] = self._proposal.get("interface")
        if rested["repeat"] and self._searched:
            repeated = self._searched.pop()
            self._controls.pop("repeat", {})["block"] = repeated["block"]
            self._interface = repeated["interface"]
        elif not rested["cut"] and line["purpose"] == "rest" and not self._proposal.get("stop"):
            self._block = self._rated = self._next  # the search block that now begins

    def _on_proposal(self, line: Json) -> None:
        line["known"] = len(self._searched)
        self._proposal, self._interface = line, line["interface"]

    def _on_trial(self, line: Json) -> None:
        protocol, self._block = self._study.protocol, line["block"]
        arm, interface, planned = None, self._interface, protocol.trials
        if line["phase"] == "confirmation" and self._arms:
            arm = self._arms[0]
            interface = self._proposal["start" if arm == "start" else "interface"]
        elif line["phase"] == "calibration":
            planned = min(planned, (protocol.calibration_trials or 0) - self._calibrated)
        line |= {"interface": interface, "arm": arm, "planned": planned}
        line["cue_hz"] = self._study.scene(interface).frequencies_hz[line["cue"]]
        line["usable"] = line["decision"] is not None and set(line["flags"]) <= {"dropped frames"}

    def _on_block(self, line: Json) -> None:
        self._next = line["block"] + 1
        if line["phase"] == "search":
            self._searched.append(line)
        elif line["phase"] == "confirmation":
            del self._arms[:1]
        else:
            self._calibrated += self._study.protocol.trials

    def _on_confirmation(self, line: Json) -> None:
        line["response"], self._interface = "shown", line["chosen"]

    def _on_calibration(self, line: Json) -> None:
        line["interface"] = self._interface

    def _on_use(self, line: Json) -> None:
        self._interface = line["interface"]
        line |= self._study.use.model_dump(include={"pause_s", "timeout_s"})

    def _on_selection(self, line: Json) -> None:
        line["interface"], self._block = self._interface, line["block"]
