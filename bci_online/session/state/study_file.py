"""A state study on disk, with its media files found and opened."""

import glob
import hashlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from bci_online.errors import UserError
from bci_online.session.state.entries import Item
from bci_online.session.state.study import MAX_TRIALS, StateStudy, StimulusTable
from bci_online.tomlfile import load_toml
from stimuli import StimulusError
from stimuli.media.files import Media


@dataclass(frozen=True)
class Material:
    """One stimulus: a ``table`` of the study with one of the files that it names, if any."""

    name: str
    table: StimulusTable
    media: Media | None

    @cached_property
    def item(self) -> Item:
        """As the log describes it. This reads the whole file."""
        named = {"name": self.name, "label": self.table.label}
        if not (media := self.media):
            return Item(**named, kind="task", seconds=self.table.seconds)
        with media.path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return Item(**named, kind=media.kind, seconds=media.seconds, sha256=digest)


@dataclass(frozen=True)
class StateStudyFile:
    """A study as it was read, with the paths in it resolved."""

    study: StateStudy
    text: bytes
    data_folder: Path
    materials: tuple[Material, ...]

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read and check a study file, and open every file that it names."""
        return cls.of(load_study(path), path.read_bytes(), path)

    @classmethod
    def of(cls, study: StateStudy, text: bytes, path: Path) -> Self:
        """A study whose file is at ``path``."""
        materials: dict[str, Material] = {}
        trials = 0
        for number, table in enumerate(study.stimuli, 1):
            try:
                for media in _media(table, path.parent):
                    if (trials := trials + table.repeats) > MAX_TRIALS:
                        raise StimulusError(
                            f"With it there are over {MAX_TRIALS} trials, the limit."
                        )
                    stem = table.name or (media.path.stem if media else table.label)
                    names = (f"{stem}-{n}" if n > 1 else stem for n in itertools.count(1))
                    name = next(name for name in names if name not in materials)
                    materials[name] = Material(name, table, media)
            except StimulusError as error:
                raise UserError(f"{path}: stimuli[{number}]: {error}") from None
        data_folder = path.parent / Path(study.data_folder).expanduser()
        return cls(study, text, data_folder, tuple(materials.values()))

    @property
    def clips(self) -> list[Material]:
        """The stimuli that could flash."""
        return [own for own in self.materials if own.media and own.media.kind == "clip"]

    @property
    def audible(self) -> bool:
        """Whether any file has sound that is to be played."""
        return any(own.media and own.media.audible for own in self.materials)


def load_study(path: Path) -> StateStudy:
    """A study's settings alone, for which its media need not be there."""

    def of_states(keys: dict[str, Any]) -> dict[str, Any]:
        if "stimuli" not in keys:
            raise UserError(
                f"{path} has no [[stimuli]]. `bci-online state init` writes a study that has. "
                "An SSVEP study is for `bci-online run`."
            )
        return keys

    return load_toml(path, StateStudy, of_states)


def _media(table: StimulusTable, folder: Path) -> Iterator[Media | None]:
    if not table.file:
        yield None
        return
    if any(character < " " for character in table.file):
        raise StimulusError(
            "A backslash in its file has become a control character. Write the path with /, or in "
            "single quotes."
        )
    name = Path(table.file.replace("\\", "/")).expanduser()
    paths = [folder / name]
    if "*" in table.file:
        pattern = glob.escape(str(name)).replace("[*]", "*")
        found = (folder / own for own in glob.glob(pattern, root_dir=folder))  # noqa: PTH207
        paths = sorted((own for own in found if own.is_file()), key=Path.as_posix)
        if not paths:
            raise StimulusError(f"No file matches {folder / name}. Check the path.")
    for path in paths:
        yield Media.open(path, table.start_s, table.seconds, muted=table.muted)
