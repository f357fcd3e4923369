"""A study on disk, and where its sessions go. Light to import, so that a mistake shows at once."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from bci_online.errors import UserError
from bci_online.session.config.study import Study
from bci_online.tomlfile import MAX_BYTES, load_toml, parse_toml
from stimuli import Limits, StimulusError

_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)  # on Windows
DEMO_RIG = """\
# The demo's study. Its participant is virtual, and so is every result.
[display]
width_cm = 53
height_cm = 30
distance_cm = 60
gamma = 2.2
refresh_hz = 60
virtual = true
window_px = [1060, 600]

[amplifier]
mains_hz = 50
"""
_IN_REAL_TIME = """
[protocol]
instructions_s = 4
background_s = 10
"""


@dataclass(frozen=True)
class StudyFile:
    """A study as it was read, with the paths in it resolved."""

    study: Study
    text: bytes
    data_folder: Path
    state_model: Path | None
    word_list: Path | None = None

    @classmethod
    def load(cls, path: Path, *, resuming: bool = False) -> "StudyFile":
        """Read and check a study file.

        A session that is resumed has its objective already, and may be of format 1, whose defaults
        allowed files that today's do not.
        """
        if is_state_study(path):
            raise UserError(
                f"{path} has [[stimuli]], so it is a state study. Run it with `bci-online state "
                "record`, or rehearse it with `bci-online state demo --study`."
            )
        try:
            study = load_toml(path, Study)
        except UserError:
            if not resuming:
                raise
            from bci_online.session.log import format_1

            study = load_toml(path, Study, format_1.with_defaults)
        search = study.search
        if search.target_score and "objective" not in search.model_fields_set and not resuming:
            raise UserError(
                f"{path}: search.target_score = {search.target_score:g} needs its objective beside "
                'it. Add objective = "ersp" under [search] if the study was written for version '
                '0.1, whose default that was, or objective = "whitened" for the present default.'
            )
        for name in study.images:
            from stimuli.images import load_image

            try:
                load_image(path.parent / name, 8)
            except StimulusError as error:
                raise UserError(f"{path}: targets.images or factors.image: {error}") from None
        model = study.state.model and path.parent / Path(study.state.model).expanduser()
        data_folder = path.parent / Path(study.data_folder).expanduser()
        words = path.parent / Path(own).expanduser() if (own := study.use.word_list) else None
        if words:
            from bci_online.speller.word_list import read_words

            read_words(words)
        return cls(
            study.with_code(path.parent), path.read_bytes(), data_folder, model or None, words
        )


def is_state_study(path: Path) -> bool:
    """Whether a file can be read, and is of clips or tasks."""
    try:
        small = path.is_file() and path.stat().st_size <= MAX_BYTES
        return small and "stimuli" in tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError):
        return False


def code_folder_of(study_file: Path | None) -> Path | None:
    """Where the lab's own code lies, if the user has named a study file for it."""
    if study_file and not study_file.is_file():
        raise UserError(f"There is no file {study_file}. Check the path.")
    return study_file.parent if study_file else None


def demo_study(blocks: int | None = None, *, window: bool = False) -> StudyFile:
    """The default study, or one of so many long ``blocks``. In a window it starts sooner."""
    text = DEMO_RIG + _IN_REAL_TIME * window
    if blocks is not None:
        text += f"\n[search]\nblocks = {blocks}\n"
        needed_s = (blocks + 12) * 32  # with the confirmation, calibration and some repeats
        if needed_s > Limits.max_total_s and not window:
            text += f"\n[limits]\nmax_total_s = {needed_s}  # for a virtual participant alone\n"
    study = parse_toml(text, Study, "The demo's study")
    return StudyFile(study, text.encode(), Path(study.data_folder), None)


def participant_folder(data_folder: Path, participant: str, day: int = 1) -> Path:
    """Where a participant's session of a day is, or will be. An ID's letter case is ignored."""
    if not re.fullmatch(r"\w([\w.-]{0,62}\w)?", participant) or _RESERVED.fullmatch(participant):
        raise UserError(
            f'"{participant}" cannot be a participant ID, which names a folder. Use up to 64 '
            "letters, digits, _ and inner - or ., such as P01."
        )
    participant += f"-day{day}" * (day > 1)
    existing = sorted(data_folder.iterdir()) if data_folder.is_dir() else []
    same = (path for path in existing if path.name.casefold() == participant.casefold())
    return next(same, data_folder / participant)
