"""What a source's channels are, from metadata that is often missing or wrong."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

from bci_online.errors import UserError
from bci_online.streams.signal import Kind, SignalInfo

_MAX_HEADER_CHANNELS = 1_000_000
_PREFIXES = {"": 1e6, "m": 1e3, "milli": 1e3, "u": 1.0, "μ": 1.0, "micro": 1.0}
_PREFIXES |= {"n": 1e-3, "nano": 1e-3}
_PLACEHOLDERS = {"", "none", "nan", "null", "n/a", "unknown", "?", "-"}
_TRIGGER = r"trg|trig\w*|sti|stim\w*|status|mark\w*|mrk|events?|ttl|tag"
_NOT_EEG = (
    r"acc|accel\w*|gyro\w*|mag|magnet\w*|grad|motion|imu|quat\w*|orient\w*|counter|count|cnt|"
    r"sample\w*|pack(et|age)\w*|index|time\w*|photo\w*|diode|light|lux|opti\w*|battery|valid\w*|"
    r"interpolated|quality|cq|imp|impedance|ecg|ekg|emg|ppg|gsr|eda|resp\w*|temp\w*|pulse|plet\w*|"
    r"trial|epoch|block|run|session|subject|participant|"
    r"spo|hr|erg|audio|analog|digital|misc|other|bio|gaze|pupil|eyegaze|syst|not|[xyz]|"
    r"(acc|gyr|mag)[xyz]|meg|ref_meg|chpi|ias|exci|hbo|hbr|fnirs\w*"
)
_EOG = r"[hvlr]?eog[hvlrud]?|[hv]eo[lrug]?|[lr]oc"


@dataclass(frozen=True)
class StreamHeader:
    """An LSL or XDF stream header. The three tuples have one entry per channel."""

    name: str
    type: str
    rate_hz: float
    channel_format: str
    labels: tuple[str, ...]
    types: tuple[str, ...]
    units: tuple[str, ...]


def microvolts_per_unit(unit_text: str) -> float | None:
    """1 for ``µV`` or ``microvolts``, 1e6 for ``V``, and None for anything but a voltage."""
    text = re.sub(r"[\s_()\[\]-]", "", unit_text).casefold()
    found = re.fullmatch(r"(\w*?)(?:v|volts?)", text)
    if found:
        return _PREFIXES.get(found[1])
    # MNE-LSL writes a power of ten of volts. Its "0" is also what it writes for no unit.
    return {"-3": 1e3, "-6": 1.0, "-9": 1e-3}.get(unit_text.strip())


def is_trigger(label: str, channel_type: str = "") -> bool:
    """Whether a channel carries event codes."""
    return _names(label, _TRIGGER) or _names(channel_type, _TRIGGER)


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
    stated = {i: microvolts_per_unit(u) for i, u in enumerate(units) if u and kinds[i] == "eeg"}
    odd = [column for column, scale in stated.items() if scale is None]
    if 2 * len(odd) < len(stated):  # among voltages, a channel in % or g is some other sensor
        for column in odd:
            kinds[column] = "other"
            del stated[column]
    scales = set(stated.values())
    scale = scales.pop() if len(scales) == 1 else None
    return SignalInfo(name, float(rate_hz), _unique(labels), tuple(kinds), scale)


def describe_xml(xml_text: str) -> SignalInfo:
    """The same from an LSL or XDF stream header."""
    header = parse_header(xml_text)
    return describe(header.name, header.rate_hz, header.labels, header.types, header.units)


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

    def column(*tags: str) -> tuple[str, ...]:
        texts = [next(filter(None, map(channel.findtext, tags)), "") for channel in channels]
        return tuple(_padded(texts, count))

    return StreamHeader(
        name=root.findtext("name", ""),
        type=root.findtext("type", ""),
        rate_hz=rate_hz if math.isfinite(rate_hz) and rate_hz > 0 else 0.0,
        channel_format=root.findtext("channel_format", "").strip(),
        labels=column("label", "name"),
        types=column("type"),
        units=column("unit", "units"),
    )


def _padded(texts: Sequence[str], count: int) -> list[str]:
    cleaned = [str(text).strip() for text in texts[:count]]
    cleaned = ["" if text.lower() in _PLACEHOLDERS else text for text in cleaned]
    return cleaned + [""] * (count - len(cleaned))


def _names(text: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in re.findall(r"[a-z]+", text.lower()))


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
