"""The study's ``[amplifier]`` section, and a stream as that section says to read it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal
from xml.etree import ElementTree

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from bci_online.errors import UserError
from bci_online.features.electrodes import canonical_label, posterior, scalp_positions, visual
from bci_online.recordings.xdf_writer import signal_header
from bci_online.session.config.keys import Labels, Table, one_of
from bci_online.streams import channels
from bci_online.streams.signal import MAX_RATE_HZ, SignalInfo

_MIDLINE = 0.05  # of the way from Cz to the nasion or inion; within it lie the C and T rows


def _voltage(unit: Any) -> Any:
    if not isinstance(unit, str) or channels.microvolts_per_unit(unit) is None:
        raise ValueError('It must be a voltage: "uV", "mV", "V", "nV" or a step such as "0.1 uV"')
    return unit


def _listed(reference: Any) -> Any:
    return [reference] if isinstance(reference, str) else reference


def _some(labels: tuple[str, ...]) -> tuple[str, ...]:
    if not labels:
        raise ValueError('It must be "average", "none" or the labels of channels')
    return labels


class AmplifierTable(Table):
    """The EEG stream, and whatever it leaves out or gets wrong."""

    mains_hz: Literal[50, 60] = Field(examples=[50])
    """50, or 60 in most of the Americas and parts of Asia."""
    stream: str | None = Field(None, examples=["obci_eeg1"])
    """A name or source id from `bci-online streams`, needed among several."""
    network: Annotated[str, one_of("local", "lab")] = "local"
    """With "lab", LSL reaches other machines."""
    labels: Labels | None = Field(None, examples=[["O1", "Oz", "O2", "TRG"]])
    """One for every channel, where the stream's are missing or wrong."""
    channels: Labels | None = Field(None, examples=[["O1", "Oz", "O2"]])
    """The EEG to use. By default all but triggers, counters, motion and open inputs."""
    score_channels: Labels | None = Field(None, examples=[["Oz"]])
    """For ERSP, SNR and the signal's quality. By default those furthest back."""
    reference: Annotated[Labels, BeforeValidator(_listed), AfterValidator(_some)] | None = Field(
        None, examples=[["EX1", "EX2"]]
    )
    """Subtracted from the EEG; or "average" or "none". By default only if the stream has none."""
    unit: Annotated[str, BeforeValidator(_voltage)] | None = Field(None, examples=["uV"])
    """Where the stream states none, or a wrong one. For raw counts, the step, as in "0.1 uV"."""
    rate_hz: float | None = Field(None, ge=100, le=MAX_RATE_HZ, examples=[250])
    """Where the stream states none, or a wrong one."""
    delay_s: float = Field(0.0, ge=0, le=2)
    """How late the stream stamps its samples, if it holds them back."""
    photodiode: str | None = Field(None, examples=["AUX1"])
    """The channel of a photodiode on the screen's bottom left corner."""
    silence_s: float = Field(1.0, ge=0.5, le=5)
    """The flicker stops when samples are overdue by this long."""
    wait_s: float = Field(600.0, ge=0)
    """How long to wait for the stream to appear or come back."""


def as_lines(keys: Mapping[str, Any]) -> str:
    """Keys of the section as lines of a study file."""
    return "\n".join(f"{key} = {json.dumps(v, ensure_ascii=False)}" for key, v in keys.items())


def to_add(**keys: Any) -> str:
    """The end of a message whose remedy is these keys."""
    return f"under [amplifier]:\n{as_lines(keys)}"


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
    info = channels.describe_stream(replace(header, rate_hz=rate_hz, labels=labels))
    eeg = {column_of(info, name) for name in table.channels} if table.channels else set(info.eeg)
    if not table.channels:  # a spare input that the study scores on has an electrode in it
        named = {column_of(info, name) for name in table.score_channels or ()}
        eeg |= {c for c in named if channels.could_be_eeg(labels[c], header.types[c])}
    if table.photodiode:
        eeg.discard(photodiode := column_of(info, table.photodiode))
        info = replace(
            info, kinds=(*info.kinds[:photodiode], "other", *info.kinds[photodiode + 1 :])
        )
    if not eeg:
        raise UserError(
            f'No channel of "{header.name}" looks like EEG: {", ".join(info.labels)}. Name those '
            "that are in amplifier.channels."
        )
    scale = channels.shared_scale(header.units, eeg)
    scale = channels.microvolts_per_unit(table.unit) if table.unit else scale
    return scored_at_the_back(replace(info, microvolts_per_unit=scale), sorted(eeg))


def scored_at_the_back(info: SignalInfo, eeg: Sequence[int]) -> SignalInfo:
    """The same source with these columns as its EEG, scored as far back as the labels tell."""
    scored = _rearmost([info.labels[column] for column in eeg])
    return replace(info.with_eeg(eeg), scored=tuple(eeg[index] for index in scored))


def _rearmost(labels: Sequence[str]) -> list[int]:
    """Without parietal or occipital sites: those behind the ears, and any of unknown site."""
    if posterior(labels):
        return visual(labels)
    forward = scalp_positions(labels)[:, 1]
    limit = -_MIDLINE if (forward < -_MIDLINE).any() else _MIDLINE
    return np.flatnonzero(~(forward >= limit)).tolist() or visual(labels)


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
    """Where the response is measured: as the study says, else as the session settled."""
    if table.score_channels:
        columns = [column_of(info, name) for name in table.score_channels]
        if unused := [info.labels[column] for column in columns if column not in info.eeg]:
            raise UserError(
                f"amplifier.score_channels has {', '.join(unused)}, which is not read as EEG. Add "
                "it to amplifier.channels."
            )
        return columns
    if info.scored is not None:
        return list(info.scored)
    return [info.eeg[index] for index in visual([info.labels[column] for column in info.eeg])]


def recorded_header(info: SignalInfo, header_xml: str) -> str:
    """An XDF header with the channels as they were read, and the rest of the sender's details."""
    sent = ElementTree.fromstring(header_xml)
    ours = ElementTree.fromstring(signal_header(info, sent.findtext("channel_format", "")))
    ours.extend(sent.findall("source_id"))
    replaced = ("channels", "reference") if info.reference else ("channels",)
    for description in ours.findall("desc"):
        description.extend(own for own in sent.findall("desc/*") if own.tag not in replaced)
        if info.reference:  # the samples are stored as they were sent
            reference = ElementTree.SubElement(description, "reference")
            ElementTree.SubElement(reference, "subtracted").text = "No"
            for column in info.reference:
                ElementTree.SubElement(reference, "label").text = info.labels[column]
    return ElementTree.tostring(ours, encoding="unicode")
