"""An amplifier's stream as the study says to read it."""

from dataclasses import replace
from xml.etree import ElementTree

from bci_online.errors import UserError
from bci_online.features.electrodes import canonical_label, visual
from bci_online.recordings.xdf_writer import signal_header
from bci_online.session.config.sections import AmplifierTable
from bci_online.streams import channels
from bci_online.streams.signal import Kind, SignalInfo


def signal_info(header_xml: str, table: AmplifierTable) -> SignalInfo:
    """The stream's own description, corrected by the study. Unused channels are not EEG."""
    header = channels.parse_header(header_xml)
    if table.labels and len(table.labels) != len(header.labels):
        raise UserError(
            f'amplifier.labels has {len(table.labels)} labels, but "{header.name}" has '
            f"{len(header.labels)} channels. Give one for each, in order."
        )
    if not (rate_hz := table.rate_hz or header.rate_hz):
        raise UserError(f'"{header.name}" states no sampling rate. Give amplifier.rate_hz.')
    labels = table.labels or header.labels
    info = channels.describe(header.name, rate_hz, labels, header.types, header.units)
    kinds: list[Kind] = list(info.kinds)
    if table.channels:
        picked = {column_of(info, name) for name in table.channels}
        kinds = [
            "eeg" if c in picked else "other" if k == "eeg" else k for c, k in enumerate(kinds)
        ]
    if table.photodiode:
        kinds[column_of(info, table.photodiode)] = "other"
    if "eeg" not in kinds:
        raise UserError(
            f'No channel of "{header.name}" looks like EEG: {", ".join(info.labels)}. Name those '
            "that are in amplifier.channels."
        )
    unit = channels.microvolts_per_unit(table.unit) if table.unit else info.microvolts_per_unit
    return replace(info, kinds=tuple(kinds), microvolts_per_unit=unit)


def column_of(info: SignalInfo, name: str) -> int:
    """The channel with this label, in any case or, like "EEG O1-REF" for "O1", any spelling."""
    for key in (str.casefold, canonical_label):
        found = [c for c, label in enumerate(info.labels) if key(name) and key(label) == key(name)]
        if len(found) == 1:
            return found[0]
    raise UserError(
        f'"{info.name}" has no one channel "{name}". It has {", ".join(info.labels)}. Correct the '
        "name under [amplifier], or give labels there."
    )


def scored_columns(info: SignalInfo, table: AmplifierTable) -> list[int]:
    """Where the response is measured: as the study says, else as far back as the labels tell."""
    if table.score_channels:
        columns = [column_of(info, name) for name in table.score_channels]
        if unused := [info.labels[column] for column in columns if column not in info.eeg]:
            raise UserError(
                f"amplifier.score_channels has {', '.join(unused)}, which is not read as EEG. Add "
                "it to amplifier.channels."
            )
        return columns
    labels = [info.labels[column] for column in info.eeg]
    return [info.eeg[index] for index in visual(labels)]


def recorded_header(info: SignalInfo, header_xml: str) -> str:
    """An XDF header with the channels as they were read, and the rest of the sender's details."""
    sent = ElementTree.fromstring(header_xml)
    ours = ElementTree.fromstring(signal_header(info, sent.findtext("channel_format", "")))
    ours.extend(sent.findall("source_id"))
    for description in ours.findall("desc"):
        description.extend(detail for detail in sent.findall("desc/*") if detail.tag != "channels")
    return ElementTree.tostring(ours, encoding="unicode")
