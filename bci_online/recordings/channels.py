"""Which of a file's channels are electrodes: by their names, or else by what they hold."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.errors import UserError
from bci_online.features.electrodes import canonical_label, canonical_labels
from bci_online.streams.channels import is_trigger
from bci_online.streams.signal import SignalInfo

_SAYS_EEG = re.compile(r"(eeg|exg.?channel|electrode|elec)[\W_]*(ch(an(nel)?)?)?[\W_]*\d*", re.I)
_NUMBERED = re.compile(r"(ch(an(nel)?)?|col(umn)?|raw|exg|eeg)?[\W_]*\d+", re.I)
_MUSE_EXTRA = re.compile(r"(right|left)[ _]?aux|aux[ _]?(right|left|r|l)", re.I)
# BioSemi's A1 to H32 and EGI's E1 to E256. A few such names are rather a board's pins.
_CAP_POSITION, _SMALLEST_CAP = re.compile(r"(eeg )?[a-h][1-9]\d*", re.I), 8
_TYPES = {
    "eog": "EOG",
    "emg|ecg|ekg": "EMG",
    "trig(?!ht)": "stim",
    r"^(eeg )?(cms?|drl|x\d)\b": "misc",
}
_FEWEST_SAMPLES = 50  # to judge a channel by
_UNLIKE = 30  # electrodes of one cap differ in size by less than this factor
_NEGLIGIBLE = 100  # a channel this much smaller than most of the others holds no EEG
_UNICORN_CHANNELS, _UNICORN_EEG, _UNICORN_COUNTER = 17, 8, {14, 15}
_SHOWN = 20


def channel_type(label: str, stated: str = "") -> str:
    """The type that a label implies, even inside a word as in VEOGo, or else ``stated``."""
    for pattern, kind in _TYPES.items():
        if re.search(pattern, label, re.IGNORECASE) and not is_trigger(stated):
            return kind
    return stated


def is_electrode(label: str) -> bool:
    """Whether a label names a place on the scalp, a pair of them, or a channel of EEG."""
    site = canonical_label(label) or canonical_label(label.rpartition("-")[0])
    return bool(site or _MUSE_EXTRA.fullmatch(label) or _SAYS_EEG.fullmatch(label))


def is_counter(values: FloatArray) -> bool:
    """Whether values climb by a fixed step, or never fall, as counters and clocks do."""
    steps = np.diff(values[np.isfinite(values)])
    steps = steps[steps != 0]
    return len(steps) > 2 and bool((steps > 0).mean() > 0.9)


def is_code(values: FloatArray) -> bool:
    """Whether values are whole numbers that change, but seldom, as event codes do."""
    values = np.nan_to_num(values)
    return bool((values == np.round(values)).all() and 0 < np.mean(np.diff(values) != 0) < 0.1)


def position(wanted: str, labels: Sequence[str], option: str) -> int:
    """The index of the column or channel that an option gives by name or by number."""
    folded = [label.casefold() for label in labels]
    if wanted.casefold() in folded:
        return folded.index(wanted.casefold())
    if wanted.isdecimal() and 1 <= int(wanted) <= len(labels):
        return int(wanted) - 1
    sites = canonical_labels(labels)
    if (site := canonical_label(wanted)) and site in sites:
        return sites.index(site)
    known = listing([f"{number} {label}" for number, label in enumerate(labels, 1)], 4 * _SHOWN)
    raise UserError(f'{option} names "{wanted}", which is not there. Choose from: {known}.')


def positions(wanted: Sequence[str], labels: Sequence[str]) -> list[int]:
    """The indices that ``--channels`` gives, as names, numbers and ranges such as 1-8."""
    found: list[int] = []
    for name in wanted:
        span = re.fullmatch(r"(\d+) *[-:] *(\d+)", name)
        ends = [position(end, labels, "--channels") for end in (span.groups() if span else [name])]
        found += range(min(ends), max(ends) + 1)
    return found


def sorted_out(
    info: SignalInfo, first_samples: Callable[[], FloatArray], *, typed: bool
) -> tuple[SignalInfo, list[str]]:
    """Take out of the EEG what is no electrode, and say what was decided.

    Args:
        info: The channels, with those that are known to be something else already marked.
        first_samples: Gives some seconds of (samples, channels), if the names do not settle it.
        typed: Whether the format states each channel's type, which outranks an unusual name.
    """
    named = [column for column in info.eeg if is_electrode(info.labels[column])]
    cap = [column for column in info.eeg if _CAP_POSITION.fullmatch(info.labels[column])]
    named += [column for column in cap if column not in named and len(cap) >= _SMALLEST_CAP]
    # Some programs call every channel "EEG 1", "EEG 2" and so on, even a counter.
    if alike := [column for column in named if _NUMBERED.fullmatch(info.labels[column])]:
        samples = first_samples()
        if len(samples) >= _FEWEST_SAMPLES and any(map(is_counter, samples[:, alike].T)):
            named = [column for column in named if column not in alike]
    unknown = [column for column in info.eeg if column not in named]
    if not unknown:
        return info, []
    numbered = [column for column in unknown if _NUMBERED.fullmatch(info.labels[column])]
    if len(named) > len(numbered):
        # EDF has no types, but puts one before the name.
        kept = named + [c for c in unknown if typed or info.labels[c].upper().startswith("EEG ")]
    else:
        columns = unknown if typed else numbered or unknown
        kept = named + _signals(info, columns, first_samples(), typed)
    notes = []
    if left_out := [info.labels[column] for column in unknown if column not in kept]:
        notes.append(f"Not taken as EEG: {listing(left_out)}.")
    if doubtful := [info.labels[column] for column in unknown if column in kept]:
        notes.append(f"Taken as EEG, though not named as electrodes: {listing(doubtful)}.")
    return info.with_eeg(kept), [" ".join([*notes, "--channels chooses otherwise."])]


def listing(names: Sequence[str], most: int = _SHOWN) -> str:
    """Names with commas between them, cut short if they are many."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def _signals(info: SignalInfo, columns: list[int], samples: FloatArray, typed: bool) -> list[int]:
    """The columns that look like EEG. Beside counters and codes there may be other sensors too."""
    if len(samples) < _FEWEST_SAMPLES:
        return columns
    counters = {column for column in columns if is_counter(samples[:, column])}
    if len(columns) == _UNICORN_CHANNELS and counters & _UNICORN_COUNTER:
        return columns[:_UNICORN_EEG]
    signals = [c for c in columns if c not in counters and not is_code(samples[:, c])]
    steps = np.abs(np.nan_to_num(np.diff(samples, axis=0))).mean(axis=0)
    first = info.labels[columns[0]]
    if signals == columns and (typed or (_NUMBERED.fullmatch(first) and "column" not in first)):
        least = 0 if typed else np.quantile(steps[columns], 0.5, method="lower") / _NEGLIGIBLE
        return [column for column in columns if steps[column] >= least]
    signals = [column for column in signals if steps[column] > 0]
    usual = np.quantile(steps[signals], 0.75) if signals else 0
    alike = [column for column in signals if steps[column] * _UNLIKE > usual]
    if alike != signals:
        raise UserError(
            f"The channels of {info.name} are not named as electrodes, and differ too much in size "
            "to be all EEG. Say which are, perhaps with --channels "
            + ",".join(f'"{n}"' if " " in n else n for n in (info.labels[c] for c in alike))
        )
    return signals
