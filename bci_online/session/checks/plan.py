"""What a session will take: time, exposure to flicker and disk space."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from bci_online.session.config.factors import ends
from bci_online.session.config.study import Study
from bci_online.session.events import Check
from bci_online.streams.signal import SignalInfo

_SPARE_BYTES = 50e6


def check(study: Study, data_folder: Path, info: SignalInfo | None) -> Iterator[Check]:
    """The lines that follow from the study itself."""
    protocol, limits, pace = study.protocol, study.limits, study.pace
    least = pace.compared * pace.pairs[0] * pace.trials + (protocol.calibration_trials or 0)
    shortest_s, usual_s = pace.total_s(least), pace.total_s(pace.closing_trials)
    longest_s = usual_s + pace.closing_trials / pace.trials * protocol.max_repeats * pace.trial_s
    searches = []
    for name, own in study.searches.items():
        blocks, trials = own.pace.search_blocks, own.pace.trials
        longest_s += blocks * own.protocol.max_repeats * own.pace.trial_s
        searches.append(
            f"{blocks} search block{'s' * (blocks > 1)} of {trials} trial{'s' * (trials > 1)} "
            f"scored by {own.search.objective}{f' in {name}' if name else ''}"
        )
    span = " to ".join(dict.fromkeys(f"{s / 60:.0f}" for s in (shortest_s, usual_s)))
    yield Check.of(
        "Duration",
        f"{span} min, with {', '.join(searches)}; "
        f"at most {longest_s / 60:.0f} min with every repeat",
    )
    use_s = limits.max_use_s
    in_use = "what is left of that" if use_s is None else f"a further {use_s / 60:.0f} min a day"
    yield Check.of(
        "Exposure",
        f"up to {pace.most_flicker_s / 60:.1f} min of flicker in spells of "
        f"{protocol.flicker_s:g} s; at worst, with repeats, {limits.max_total_s / 60:.1f} min in a "
        f"sitting; in free use {in_use}, and {limits.max_stretch_s:g} s at a stretch; "
        f"{_frequencies(study)}; at most {limits.max_area_share:.0%} of the "
        f"screen, a depth of {limits.max_depth:g} and a red share of {limits.max_red_share:g}",
    )
    if info:
        yield of_disk(longest_s, data_folder, info)


def of_disk(longest_s: float, data_folder: Path, info: SignalInfo) -> Check:
    """Whether there is room for twice so long a recording."""
    needed = 2 * longest_s * info.rate_hz * (8 * len(info.labels) + 9) + _SPARE_BYTES
    existing = next(p for p in (data_folder, *data_folder.resolve().parents) if p.exists())
    free = shutil.disk_usage(existing).free
    found = f"{free / 1e9:.1f} GB free in the data folder; {needed / 1e9:.2f} GB wanted"
    return Check.of(
        "Disk", found, fail="Free some space, or change data_folder." if free < needed else None
    )


def _frequencies(study: Study) -> str:
    factor = study.factors.space["frequency_hz"]
    centres_hz, offsets_hz = ends(factor), study.offsets_hz
    lowest_hz = max(centres_hz[0] + min(offsets_hz), study.limits.min_frequency_hz)
    highest_hz = min(centres_hz[1] + max(offsets_hz), study.limits.max_frequency_hz)
    return f"{lowest_hz:g} to {highest_hz:g} Hz"
