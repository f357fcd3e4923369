"""A BIDS dataset. mne-bids lays it out, and what it cannot know is added here."""

import csv
import json
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mne
import mne_bids

from bci_online.results.export.eeg import Run
from bci_online.results.export.marks import descriptions
from bci_online.results.export.tables import Row, cell
from bci_online.session.state.study import StateStudy
from bci_online.streams import reference
from stimuli.codes import code_table, state_code_table

_TITLES = {"ssvep": "SSVEP interface optimisation", "states": "Emotion and mental state"}
_TASKS = {
    "ssvep": "Look at the cued one of several targets, each flickering at its own frequency and "
    "phase. Their frequency, colour, size, spacing and shape change between blocks as an optimiser "
    "searches for the strongest steady-state visual evoked potential (SSVEP).",
    "states": "Each trial is a hint, then a clip, a sound, a picture or a timed task that is meant "
    "to bring about the state in its label, then any self-assessment, and a rest.",
}
_README = """\
# {title}

Recorded with bci-online. {task}

The EEG is as the amplifier sent it, unfiltered, less any reference that EEGReference names. Each
run is one start of the program, so a session that was resumed or used again has several. Gaps in
the EEG are filled with zeros and marked BAD_ACQ_SKIP. The events files say what was shown and
decided.

The participants' IDs, as the CSV tables have them:

{people}
"""


def write_run(run: Run, raw: mne.io.BaseRaw, rows: list[Row], root: Path) -> None:
    """Add one run, with its marks as the events."""
    path = mne_bids.BIDSPath(
        run.subject, run.day, task=run.task, run=f"{run.number:02}", datatype="eeg", root=root
    )
    path = mne_bids.write_raw_bids(raw, path, readme=False, verbose="error")
    study, display, stem = run.session.study, run.part.display, path.directory / run.name
    signal = run.part.signal
    codes = state_code_table(study.labels) if isinstance(study, StateStudy) else code_table()
    _update(
        Path(f"{stem}_eeg.json"),
        TaskDescription=_TASKS[run.task] + " The EEG is simulated." * run.session.virtual,
        Instructions=study.text.instructions,
        Manufacturer="n/a",  # mne-bids would name the maker of the file format
        EEGReference=reference.in_words(signal) if signal.reference else "n/a",
        EEGPlacementScheme="n/a",
        RecordingType="discontinuous" if _has_gaps(rows) else "continuous",
    )
    _write_events(Path(f"{stem}_events.tsv"), rows, described := descriptions(run.session))
    _update(
        Path(f"{stem}_events.json"),
        **{name: {"Description": text} for name, text in described.items() if name != "value"},
        value={"Description": described["value"], "Levels": codes},
        StimulusPresentation={
            "SoftwareName": "bci-online",
            "SoftwareVersion": run.part.versions["bci-online"],
            "ScreenDistance": display.distance_cm / 100,
            "ScreenRefreshRate": display.refresh_hz,
            "ScreenSize": [display.width_cm / 100, display.height_cm / 100],
        },
    )


def describe_dataset(runs: Sequence[Run], root: Path) -> None:
    """Say what the dataset is and who is in it, once its runs are written."""
    people = {run.subject: run.session for run in runs}
    lines = (
        f"- sub-{label}: {session.opened.participant}{' (simulated)' * session.virtual}"
        for label, session in people.items()
    )
    virtual = any(session.virtual for session in people.values())
    _update(
        root / "dataset_description.json",
        Name=_TITLES[runs[0].task] + " (simulated)" * virtual,
        GeneratedBy=[{"Name": n, "Version": version(n)} for n in ("bci-online", "mne-bids")],
    )
    readme = _README.format(
        title=_TITLES[runs[0].task], task=_TASKS[runs[0].task], people="\n".join(lines)
    )
    (root / "README").write_text(readme, encoding="utf-8")


def _has_gaps(rows: list[Row]) -> bool:
    return any(row["trial_type"] in ("BAD_ACQ_SKIP", "BAD boundary") for row in rows)


def _write_events(path: Path, rows: list[Row], described: Iterable[str]) -> None:
    columns = "onset", "duration", *described
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([cell(row.get(name), "n/a") for name in columns] for row in rows)


def _update(path: Path, **entries: Any) -> None:
    was = json.loads(path.read_bytes()) if path.exists() else {}
    path.write_text(json.dumps(was | entries, indent=2) + "\n", encoding="utf-8")
