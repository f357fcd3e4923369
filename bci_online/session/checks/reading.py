"""How to read an amplifier, from its header, the study and a few seconds of its samples."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.errors import UserError
from bci_online.session.config.amplifier import (
    AmplifierTable,
    column_of,
    scored_at_the_back,
    scored_columns,
    signal_info,
    to_add,
)
from bci_online.streams import channels, quality, reference
from bci_online.streams.listening import Excerpt
from bci_online.streams.signal import SignalInfo
from bci_online.streams.unlabelled import left_out

_RATE_ERROR = 0.002  # of three seconds of jittery stamps
_PLAUSIBLE_UV = (0.3, 1000.0)  # a spread outside this is not EEG's
_USUAL_UV = (1.0, 100.0)  # narrow enough for only one unit to fit
_UNITS = {"uV": 1.0, "mV": 1e3, "V": 1e6, "nV": 1e-3}


@dataclass(frozen=True)
class Reading:
    """``info`` is what a session goes by, and ``electrodes`` judges each of its EEG channels.

    ``left_out`` says why a channel that the header offers as EEG is none. Where the unit is in
    doubt, ``unit_doubt`` says why and ``likely_unit`` is the one that gives the size of EEG.
    """

    info: SignalInfo
    excerpt: Excerpt
    electrodes: list[quality.Electrode]
    lacks_reference: bool = False
    left_out: dict[str, str] = field(default_factory=dict)
    unit_doubt: str = ""
    likely_unit: str | None = None

    @property
    def labels(self) -> list[str]:
        """Those of the EEG."""
        return [self.info.labels[column] for column in self.info.eeg]

    @property
    def spread(self) -> float:
        """That of the typical electrode, in the stream's unit."""
        return float(np.median([e.spread for e in self.electrodes if e.spread] or [0.0]))

    @property
    def is_counts(self) -> bool:
        """Whether the EEG is whole numbers, as a converter gives them."""
        eeg = self.excerpt.samples[:, self.info.eeg]
        return bool(self.spread and (np.nan_to_num(eeg) % 1 == 0).all())

    @property
    def rms_uv(self) -> list[float | None]:
        """Each electrode's, without drift and hum. An unknown unit is taken as the likely one."""
        scale = self.info.microvolts_per_unit or channels.microvolts_per_unit(
            self.likely_unit or ""
        )
        return [scale and scale * electrode.spread for electrode in self.electrodes]

    def summary(self, table: AmplifierTable) -> dict[str, Any]:
        """What ``check --json`` gives as ``eeg``."""
        labels = self.info.labels
        return {
            "labels": self.labels,
            "rms_uv": self.rms_uv,
            "unit_known": not self.unit_doubt,
            "scored": [labels[column] for column in scored_columns(self.info, table)],
            "reference": [labels[column] for column in self.info.reference],
        }

    @property
    def hum_hz(self) -> int | None:
        """The mains frequency, if it shows."""
        return quality.mains_hum_hz(self.excerpt.samples[:, self.info.eeg], self.info.rate_hz)


def read(
    header_xml: str, table: AmplifierTable, excerpt: Excerpt, began: SignalInfo | None = None
) -> Reading:
    """The reading of a stream. A session that ``began`` on the same stream keeps its own."""
    header, samples = channels.parse_header(header_xml), excerpt.samples
    if not (table.rate_hz or header.rate_hz):
        raise UserError(
            f'"{header.name}" states no sampling rate. Add the measured one '
            + to_add(rate_hz=rounded_rate_hz(excerpt))
        )
    info = signal_info(header_xml, table)
    lacks_reference = header.unsubtracted is not None and not table.reference
    if began and (began.labels, began.rate_hz) == (info.labels, info.rate_hz):
        info = _as_it_began(began, info, header, table)
        doubt = "" if info.microvolts_per_unit else "it was not known when the session began"
        judged = _judged(samples, info, table)
        return Reading(info, excerpt, judged, lacks_reference, unit_doubt=doubt)
    scored_columns(info, table)  # which refuses a channel that is not there
    cap, others = _cap(header_xml, table, samples)
    if not table.channels:
        info = scored_at_the_back(info, cap)
    info = _with_reference(info, sorted({*cap, *info.eeg}), header, table, samples)
    reading = Reading(info, excerpt, _judged(samples, info, table), lacks_reference)
    return _with_unit(replace(reading, left_out={} if table.channels else others), header, table)


def rounded_rate_hz(excerpt: Excerpt) -> int:
    """The measured rate, or a usual one that is within its error."""
    rate_hz = excerpt.rate_hz
    usual_hz = min(
        (25 * round(rate_hz / 25), 2 ** round(np.log2(rate_hz))), key=lambda hz: abs(hz - rate_hz)
    )
    near = abs(usual_hz / rate_hz - 1) < max(excerpt.rate_error, _RATE_ERROR)
    return usual_hz if near else round(rate_hz)


def _as_it_began(
    began: SignalInfo, info: SignalInfo, header: channels.StreamHeader, table: AmplifierTable
) -> SignalInfo:
    """The first part's reading, but with today's unit if the stream has really changed it."""
    readings = [] if table.unit else [header.units, header.count_units]
    if began.scored is None:  # from a version that ignored scaling factors
        readings.append(header.stated_units)
    scales = {channels.shared_scale(units, began.eeg) for units in readings}
    same = began.microvolts_per_unit in (None, *scales)
    scale = (began if same else info).microvolts_per_unit
    return replace(began, name=info.name, microvolts_per_unit=scale)


def _cap(
    header_xml: str, table: AmplifierTable, samples: FloatArray
) -> tuple[list[int], dict[str, str]]:
    """The columns that hold EEG, whichever the study picks, and why others that claim to do not."""
    try:
        info = signal_info(header_xml, table.model_copy(update={"channels": None}))
    except UserError:  # only the study knows which are EEG
        return [], {}
    wanted = {column_of(info, name) for name in table.score_channels or ()}
    others = left_out(info, samples, table.mains_hz, wanted)
    return [column for column in info.eeg if info.labels[column] not in others], others


def _with_reference(
    info: SignalInfo,
    cap: list[int],
    header: channels.StreamHeader,
    table: AmplifierTable,
    samples: FloatArray,
) -> SignalInfo:
    words = [word.casefold() for word in table.reference or ()]
    if words == ["none"] or (not words and header.unsubtracted is None):
        return info
    if words == ["average"]:
        if not (columns := reference.averaged(samples, cap, info.rate_hz, table.mains_hz)):
            raise UserError(
                "Too few electrodes work for an average reference. Reseat them, or name channels "
                "as amplifier.reference."
            )
    elif table.reference:
        columns = tuple(column_of(info, name) for name in table.reference)
    else:
        proposed = header.proposed_reference
        columns = reference.fitting(samples, cap, proposed, info.rate_hz, table.mains_hz)
    if not (eeg := [column for column in info.eeg if (column,) != columns]):  # which would be flat
        raise UserError("The only EEG channel is the reference. Change amplifier.reference.")
    return replace(scored_at_the_back(info, eeg), reference=columns)


def _with_unit(reading: Reading, header: channels.StreamHeader, table: AmplifierTable) -> Reading:
    """A unit that the samples contradict is dropped, and a guess is never put in its place."""
    info, spread = reading.info, reading.spread
    scale = info.microvolts_per_unit
    if not table.unit:
        scale = channels.shared_scale(header.units, info.eeg)
    step = channels.shared_scale(header.count_units, info.eeg)
    fitting = [unit for unit, uv in _UNITS.items() if _USUAL_UV[0] <= spread * uv <= _USUAL_UV[1]]
    likely = fitting[0] if fitting and not reading.is_counts else None
    doubt = ""
    if scale is None and step and reading.is_counts:
        scale = step
    elif scale is None and step:
        doubt = "the values may or may not include the stream's scaling factor"
        likely = channels.unit_text(step)
    elif scale is None:
        stated = any(header.units[column] for column in info.eeg)
        doubt = "the channels state no one voltage" if stated else "none is stated"
    if scale and spread and not _PLAUSIBLE_UV[0] < spread * scale < _PLAUSIBLE_UV[1]:
        judged = _judged(reading.excerpt.samples, replace(info, microvolts_per_unit=scale), table)
        is_noise = np.mean([electrode.loud for electrode in judged]) > 0.5
        doubt = f"a spread of {spread * scale:.3g} µV is implausible for EEG"
        likely = None if is_noise else likely
        if not (table.unit or is_noise) and (likely or spread * scale > 1):
            scale = None
    info = replace(info, microvolts_per_unit=scale)
    return replace(
        reading,
        info=info,
        electrodes=_judged(reading.excerpt.samples, info, table),
        unit_doubt=doubt,
        likely_unit=likely if doubt else None,
    )


def _judged(
    samples: FloatArray, info: SignalInfo, table: AmplifierTable
) -> list[quality.Electrode]:
    """A flat or railed input would look alive once the reference is subtracted from it."""
    scale = info.microvolts_per_unit
    sent, judged = (
        quality.electrodes(own[:, info.eeg], info.rate_hz, table.mains_hz, scale)
        for own in (samples, reference.referenced(samples, info))
    )
    return [
        before if before.fault in ("flat", "saturated") else after
        for before, after in zip(sent, judged, strict=True)
    ]
