"""What a source's channels are, from metadata that is often missing or wrong."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

from bci_online.errors import UserError
from bci_online.features.electrodes import canonical_label
from bci_online.streams.signal import Kind, SignalInfo

_MAX_HEADER_CHANNELS = 1_000_000
_PREFIXES = {"": 1e6, "m": 1e3, "milli": 1e3, "u": 1.0, "μ": 1.0, "micro": 1.0}
_PREFIXES |= {"n": 1e-3, "nano": 1e-3}
_UNIT_NAMES = {1e-3: "nanovolts", 1.0: "microvolts", 1e3: "millivolts", 1e6: "volts"}
_NUMBER = r"\d*\.?\d+(?:e[-+]?\d+)?"
_RESOLUTION = r"resolu[st]ion|scaling_factor|lsb"  # Neuroscan's connector spells it with an s
_FEWEST_BITS = 8  # a "resolution" of this or more, without a unit, is the converter's width
_PLACEHOLDERS = {"", "none", "nan", "null", "n/a", "unknown", "?", "-"}
_TRIGGER = r"trg|trig\w*|sti|stim\w*|status|mark\w*|mrk|events?|ttl|tag"
_NOT_EEG = (
    r"acc|accel\w*|gyro\w*|mag|magnet\w*|grad|motion|imu|quat\w*|orient\w*|counter|count|cnt|"
    r"sample\w*|pack(et|age)\w*|index|time\w*|photo\w*|diode|light|lux|opti\w*|battery|valid\w*|"
    r"interpolat\w*|rssi|seq\w*|quality|cq|imp|impedance|ecg|ekg|emg|ppg|gsr|eda|resp\w*|"
    r"temp\w*|pulse|plet\w*|trial|epoch|block|run|session|subject|participant|"
    r"spo|hr|erg|audio|analog|digital|misc|other|bio|gaze|pupil|eyegaze|syst|not|[xyz]|"
    r"(acc|gyr|mag)[xyz]|meg|ref_meg|chpi|ias|exci|hbo|hbr|fnirs\w*"
)
_SPARE = r"(ex[gt]?|bip|bipolar)[ _-]?\d*"  # inputs beside a cap, for whatever a lab plugs in
_EOG = r"[hvlr]?eog[hvlrud]?|[hv]eo[lrug]?|[lr]oc"


@dataclass(frozen=True)
class StreamHeader:
    """An LSL or XDF stream header. ``labels`` to ``factors`` have one entry per channel.

    ``factors`` are what a count is worth in ``stated_units``. ``unsubtracted`` is None unless the
    header says that no reference was subtracted, and is then the labels that it proposes for one.
    """

    name: str
    type: str
    rate_hz: float
    channel_format: str
    labels: tuple[str, ...]
    types: tuple[str, ...]
    stated_units: tuple[str, ...]
    factors: tuple[float, ...]
    unsubtracted: tuple[str, ...] | None

    @property
    def proposed_reference(self) -> list[int]:
        """The columns that the header asks to have subtracted."""
        return [c for c, label in enumerate(self.labels) if label in (self.unsubtracted or ())]

    @property
    def count_units(self) -> tuple[str, ...]:
        """Each channel's unit, if its values are counts that have yet to be scaled."""
        return tuple(
            unit_text(scale * factor) if (scale := microvolts_per_unit(unit)) else unit
            for unit, factor in zip(self.stated_units, self.factors, strict=True)
        )

    @property
    def units(self) -> tuple[str, ...]:
        """Each channel's unit. Floats may or may not have had their factor, so theirs is open."""
        if self.channel_format.startswith("int"):
            return self.count_units
        return tuple(
            unit if factor == 1 else ""
            for unit, factor in zip(self.stated_units, self.factors, strict=True)
        )


def microvolts_per_unit(unit: str) -> float | None:
    """1 for ``µV`` or ``microvolts``, 1e6 for ``V``, 0.1 for ``0.1 uV``; None if no voltage."""
    if multiple := re.fullmatch(rf"\s*({_NUMBER})\s*([^\d.]+)", unit, re.IGNORECASE):
        scale = float(multiple[1]) * (microvolts_per_unit(multiple[2]) or 0)
        return scale if 0 < scale < math.inf else None
    text = re.sub(r"[\s_()\[\]-]", "", unit).casefold()
    found = re.fullmatch(r"(\w*?)(?:v|volts?)", text)
    if found:
        return _PREFIXES.get(found[1])
    # MNE-LSL writes a power of ten of volts. Its "0" is also what it writes for no unit.
    return {"-3": 1e3, "-6": 1.0, "-9": 1e-3}.get(unit.strip())


def unit_text(scale: float | None) -> str:
    """The unit that is worth ``scale`` µV, as ``microvolts_per_unit`` reads it. None is blank."""
    return "" if scale is None else _UNIT_NAMES.get(scale, f"{scale!r} microvolts")


def shared_scale(units: Sequence[str], columns: Iterable[int]) -> float | None:
    """The µV per unit of those of these channels that state a unit, if they all agree."""
    scales = {microvolts_per_unit(units[column]) for column in columns if units[column]}
    return scales.pop() if len(scales) == 1 else None


def is_trigger(label: str, channel_type: str = "") -> bool:
    """Whether a channel carries event codes."""
    return _names(label, _TRIGGER) or _names(channel_type, _TRIGGER)


def could_be_eeg(label: str, channel_type: str) -> bool:
    """Whether nothing rules the channel out, though it may be a spare input beside the cap."""
    return _kind(label, channel_type) == "eeg"


def describe(
    name: str, rate_hz: float, labels: Sequence[str], types: Sequence[str], units: Sequence[str]
) -> SignalInfo:
    """Unique labels, kinds and the EEG's unit. The longest sequence gives the channel count."""
    count = max(len(labels), len(types), len(units))
    labels, types, units = (_padded(texts, count) for texts in (labels, types, units))
    kinds = [_kind(label, kind) for label, kind in zip(labels, types, strict=True)]
    if "eeg" not in kinds:  # some sources type every channel "misc"
        types = ["" if kind.lower() in ("misc", "other", "aux") else kind for kind in types]
        kinds = [_kind(label, kind) for label, kind in zip(labels, types, strict=True)]
    eeg = [column for column, kind in enumerate(kinds) if kind == "eeg"]
    for column in (beside := _beside_the_cap(eeg, labels, types, units)):
        kinds[column] = "other"
    scale = shared_scale(units, set(eeg) - beside)
    return SignalInfo(name, float(rate_hz), _unique(labels), tuple(kinds), scale)


def describe_stream(header: StreamHeader) -> SignalInfo:
    """The same for an LSL stream, where a channel without a unit among voltages is no electrode."""
    info = describe(header.name, header.rate_hz, header.labels, header.types, units := header.units)
    bare = {c for c in info.eeg if not (units[c] or canonical_label(info.labels[c]))}
    voltages = [c for c in info.eeg if microvolts_per_unit(units[c])]
    return info.with_eeg(set(info.eeg) - bare) if 2 * len(voltages) > len(info.eeg) else info


def describe_xml(xml_text: str) -> SignalInfo:
    """The same from a stream's header as XML."""
    return describe_stream(parse_header(xml_text))


def parse_header(xml_text: str) -> StreamHeader:
    """The fields of an LSL or XDF stream header, as it states them."""
    try:
        root = ElementTree.fromstring(re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "", xml_text).strip())
        count = int(root.findtext("channel_count", ""))
        rate_hz = float((root.findtext("nominal_srate") or "0").replace(",", "."))
    except (ElementTree.ParseError, ValueError) as error:
        raise UserError(f"A stream's header is unreadable ({error}). Check its source.") from None
    if not 0 <= count <= _MAX_HEADER_CHANNELS:
        raise UserError(f"A stream's header claims {count} channels. Check its source.")
    channels = root.findall("desc/channels/channel") or root.findall("desc/channel")
    channel_format = root.findtext("channel_format", "").strip()

    def column(*tags: str) -> tuple[str, ...]:
        texts = [next(filter(None, map(channel.findtext, tags)), "") for channel in channels]
        return tuple(_padded(texts, count))

    units, factors = column("unit", "units"), tuple(map(_factor, column("scaling_factor")))
    in_volts = any(map(microvolts_per_unit, units))
    if not in_volts and channel_format.startswith("int") and (scale := _resolution(root)):
        units, factors = (unit_text(1.0),) * count, (scale,) * count
    return StreamHeader(
        name=root.findtext("name", ""),
        type=root.findtext("type", ""),
        rate_hz=rate_hz if math.isfinite(rate_hz) and rate_hz > 0 else 0.0,
        channel_format=channel_format,
        labels=column("label", "name"),
        types=column("type"),
        stated_units=units,
        factors=factors,
        unsubtracted=_unsubtracted(root),
    )


def _factor(text: str) -> float:
    """A positive number, with a point or a comma, or else 1."""
    found = re.fullmatch(_NUMBER, text.replace(",", "."), re.IGNORECASE)
    return float(found[0]) if found and 0 < float(found[0]) < math.inf else 1.0


def _resolution(root: ElementTree.Element) -> float | None:
    """The µV per count that a header gives for the whole stream."""
    for element in root.findall("desc/*") + root.findall("desc/*/*") + root.findall("desc/*/*/*"):
        if re.fullmatch(_RESOLUTION, element.tag.lower()):
            text = (element.text or "").strip().replace(",", ".")
            if scale := microvolts_per_unit(text):
                return scale
            if (scale := _factor(text)) != 1 and scale < _FEWEST_BITS:
                return scale
    return None


def _unsubtracted(root: ElementTree.Element) -> tuple[str, ...] | None:
    if root.findtext("desc/reference/subtracted", "").strip().lower() not in ("no", "false", "0"):
        return None
    labels = (element.text or "" for element in root.findall("desc/reference/label"))
    return tuple(label.strip() for text in labels for label in re.findall(r"[^,;]+", text))


def _padded(texts: Sequence[str], count: int) -> list[str]:
    cleaned = [str(text).strip() for text in texts[:count]]
    cleaned = ["" if text.lower() in _PLACEHOLDERS else text for text in cleaned]
    return cleaned + [""] * (count - len(cleaned))


def _names(text: str, pattern: str) -> bool:
    """Whether a word of the text, or a part of one like ``HardwareMarker``, fits the pattern."""
    parted = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text)
    words = re.findall(r"[a-z]+", f"{text} {parted}".lower())
    return any(re.fullmatch(pattern, word) for word in words)


def _beside_the_cap(
    eeg: Sequence[int], labels: Sequence[str], types: Sequence[str], units: Sequence[str]
) -> set[int]:
    """The columns among ``eeg`` that differ from the electrodes in their type, unit or name."""
    scales = {c: microvolts_per_unit(units[c]) for c in eeg}
    voltages = [c for c in eeg if scales[c]]
    odd = {c for c in eeg if units[c] and not scales[c]}  # such as % or g
    beside = odd if len(odd) < len(voltages) else set()
    typed = any(_names(types[c], "eeg") for c in eeg)
    for c in eeg:
        unlike = (typed and types[c] and not _names(types[c], "eeg")) or re.fullmatch(
            _SPARE, labels[c].lower()
        )
        if unlike and not canonical_label(labels[c]):
            beside.add(c)
    return beside if len(beside) < len(eeg) else set()


def _kind(label: str, channel_type: str) -> Kind:
    """The label outranks the type, because many sources type every channel EEG."""
    if _names(label, _EOG) or _names(channel_type, _EOG):
        return "eog"
    if re.fullmatch(r"(right|left)[ _]?aux|aux[ _]?(right|left|r|l)", label.lower()):
        return "eeg"  # a Muse's extra electrode
    if _names(channel_type, f"{_TRIGGER}|{_NOT_EEG}|aux"):
        return "other"
    if re.fullmatch(r"(eeg )?[am][12]-[am][12]", label.lower()):
        return "other"  # one reference against the other
    if re.match(r"eeg\b", label.lower()):
        return "eeg"
    auxiliary = _names(label, "aux") and channel_type.lower() != "eeg"
    return "other" if auxiliary or _names(label, f"{_TRIGGER}|{_NOT_EEG}") else "eeg"


def _unique(labels: Sequence[str]) -> tuple[str, ...]:
    unique: dict[str, None] = {}
    for number, label in enumerate(labels, 1):
        label = label or f"ch{number}"
        while label in unique:
            label = f"{label}_{number}"
        unique[label] = None
    return tuple(unique)
