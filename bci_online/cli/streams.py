"""Commands that list and send LSL streams."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bci_online.cli.options import (
    JsonFlag,
    LabNetworkFlag,
    ReadingTargetsOption,
    reads_recordings,
    with_targets,
)
from bci_online.cli.output import print_json, stderr, stdout

if TYPE_CHECKING:
    from bci_online.recordings.options import ReadOptions

app = typer.Typer()


@app.command()
def streams(as_json: JsonFlag = False, _: LabNetworkFlag = False) -> None:
    """List the LSL streams in sight."""
    from bci_online.streams.discovery import search_advice, visible_streams

    found = visible_streams(1.5)
    if as_json:
        keys = ("name", "type", "channels", "rate_hz", "source_id", "host")
        print_json({"streams": [{key: getattr(s, key) for key in keys} for s in found]})
        return
    for stream in found:
        stdout.print(f'{stream} on {stream.host}, source id "{stream.source_id}"')
    if not found:
        stdout.print(f"No stream is visible. {search_advice()}")


@app.command()
@reads_recordings
def play(
    file: Annotated[Path, typer.Argument(help="A recording.")],
    reading: "ReadOptions",
    name: Annotated[
        str | None, typer.Option(help="The stream's name; by default the file's.")
    ] = None,
    speed: Annotated[float, typer.Option(help="Times real speed.")] = 1.0,
    targets: ReadingTargetsOption = None,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for a reader.")] = 600,
    _: LabNetworkFlag = False,
) -> None:
    """Send a recording as live LSL streams, starting once a reader has connected."""
    from bci_online.recordings import player, reader

    recording = reader.read(file, options=with_targets(reading, targets))
    for note in recording.notes:
        stderr.print(note)
    name = file.stem if name is None else name
    player.play(recording, name, speed=speed, wait_s=wait, notify=stderr.print)
    stderr.print("The recording has ended.")
