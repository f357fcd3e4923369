"""The ``inspect`` command."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table

from bci_online.cli.options import JsonFlag, ReadingTargetsOption, reads_recordings, with_targets
from bci_online.cli.output import print_json, stderr, stdout
from bci_online.errors import UserError
from bci_online.files import refuse_existing

if TYPE_CHECKING:
    from bci_online.recordings.options import ReadOptions
    from bci_online.recordings.recording import Contents

app = typer.Typer()

_SHOWN = 40


@app.command()
@reads_recordings
def inspect(
    file: Annotated[Path, typer.Argument(help="XDF, FIF, EDF, BIDS, CSV or another recording.")],
    reading: "ReadOptions",
    targets: ReadingTargetsOption = None,
    draft: Annotated[
        Path | None, typer.Option(metavar="NEW.toml", help="Write a draft targets file.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show what is in a recording: streams, channels, markers and faults."""
    from bci_online.recordings.reader import contents

    if draft:
        refuse_existing(draft)
    reading = with_targets(reading, targets)
    with stderr.status("Reading"):
        found = contents(file, options=reading)
    if reading.given and found.problem:
        raise UserError(found.problem)
    if draft:
        from bci_online.recordings.draft import draft_targets

        mains_hz = found.recording.mains_hz if found.recording else None
        text = draft_targets(found.markers, mains_hz, reading.given)
        draft.write_text(text, encoding="utf-8")
        stderr.print(f"Wrote {draft}. Check its frequencies and times before you use it.")
    result = _result(found)
    if as_json:
        print_json(result)
    else:
        _show(file, result)


def _result(found: "Contents") -> dict[str, Any]:
    recording = found.recording
    return {
        "format": found.format,
        "streams": [asdict(stream) for stream in found.streams],
        "eeg": recording and asdict(recording.info) | {"duration_s": recording.duration_s},
        "markers": dict(Counter(marker.text for marker in found.markers).most_common()),
        "notes": [*found.notes, *filter(None, [found.problem])],
    }


def _show(file: Path, result: dict[str, Any]) -> None:
    stdout.print(f"{file} ({result['format']})\n")
    table = Table("Stream", "Type", "Channels", "Rate (Hz)", "Samples", box=None, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for stream in result["streams"]:
        rate = f"{stream['rate_hz']:g}" if stream["rate_hz"] else "irregular"
        counts = str(stream["channels"]), rate, str(stream["samples"])
        table.add_row(_printable(stream["name"]), _printable(stream["type"]), *counts)
    stdout.print(table)
    if eeg := result["eeg"]:
        scale = eeg["microvolts_per_unit"]
        unit = {None: "no unit stated", 1.0: "in µV", 1e3: "in mV", 1e6: "in V"}.get(scale, "in nV")
        stdout.print(
            _printable(f'EEG: "{eeg["name"]}", {eeg["duration_s"]:.1f} s', "\n")
            + f" at {eeg['rate_hz']:g} Hz, {unit}"
        )
        for kind, title in (("eeg", "Electrodes"), ("eog", "EOG"), ("other", "Not EEG")):
            pairs = zip(eeg["labels"], eeg["kinds"], strict=True)
            if labels := [label for label, found in pairs if found == kind]:
                stdout.print(_printable(", ".join(labels), f"  {title}: "))
    markers = result["markers"]
    stdout.print(f"\nMarkers: {sum(markers.values()) or 'none'}")
    for text, count in list(markers.items())[:_SHOWN]:
        stdout.print(_printable(text if len(text) < 120 else text[:117] + "...", f"{count:>6} × "))
    if len(markers) > _SHOWN:
        stdout.print(f"  and {len(markers) - _SHOWN} other texts; --json lists them all")
    for note in result["notes"]:
        stdout.print("", *map(_printable, note.split("\n")), sep="\n", style="yellow")


def _printable(text: str, prefix: str = "") -> str:
    """A file's text without control characters, which a terminal would obey."""
    return prefix + "".join(letter if letter.isprintable() else " " for letter in text)
