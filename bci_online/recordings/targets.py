"""Targets files: what a recording's markers mean."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from bci_online.errors import UserError
from bci_online.recordings.options import ReadOptions
from bci_online.tomlfile import load_toml

CHANNEL_SEPARATOR = " | "  # between the channels of one marker
MAX_TARGETS = 200
# A bare number matches only these fields of a JSON marker, or "2" would match {"trial": 2}.
_CODE_FIELDS = ("marker", "label", "code", "value", "id", "event", "trigger")
_SHOWN = 20


def _as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value) if type(value) in (int, float) else value


MarkerText = Annotated[str, Field(min_length=1), BeforeValidator(_as_text)]


class Target(BaseModel):
    """One flickering target, and the marker that says the person looks at it."""

    model_config = ReadOptions.model_config

    marker: MarkerText
    frequency_hz: float = Field(gt=0)
    phase_deg: float = 0.0
    column: int | None = None
    row: int | None = None


class TargetsFile(ReadOptions):
    """What the markers mean, and any options for reading the recordings.

    The response is usable from ``start_s`` to ``stop_s`` after each marker.
    """

    phase_locked: bool = False
    start_s: float = 0.14
    stop_s: float
    mains_hz: float | None = Field(default=None, gt=0)
    refresh_hz: float | None = Field(default=None, gt=0)
    waveform: Literal["sine", "square", "band-limited square"] = "sine"
    rest_marker: MarkerText | None = None
    targets: tuple[Target, ...] = Field(min_length=1, max_length=MAX_TARGETS)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.stop_s <= self.start_s:
            raise ValueError(f"stop_s = {self.stop_s:g} must be after start_s = {self.start_s:g}")
        for marker, count in Counter(self.markers).items():
            if count > 1:
                raise ValueError(f'the marker "{marker}" is used {count} times. Use each once')
        return self

    @property
    def markers(self) -> list[str]:
        """Every target's marker, then the rest marker if there is one."""
        rest = [self.rest_marker] if self.rest_marker else []
        return [target.marker for target in self.targets] + rest

    def match(self, marker_text: str) -> str | None:
        """The target's or rest marker that a recording's marker means, if any."""
        markers = self.markers
        if marker_text in markers:
            return marker_text
        for spellings in _spellings(marker_text):
            found = [marker for marker in markers if any(_means(marker, s) for s in spellings)]
            if len(found) > 1:
                raise UserError(
                    f'The marker {marker_text} matches both "{found[0]}" and "{found[1]}". '
                    "Make the markers in the targets file more exact."
                )
            if found:
                return found[0]
        return None

    def no_match_error(self, texts: Iterable[str]) -> UserError:
        """The error for a recording in which no marker is a target's."""
        counts = Counter(texts)
        if not counts:
            return UserError(
                "The recording has no markers, so its trials cannot be found. "
                "Name them with --marker-column or --marker-file, or record them with the EEG."
            )
        lines = [f"  {count} × {text[:150]}" for text, count in counts.most_common(_SHOWN)]
        if len(counts) > _SHOWN:
            lines.append(f"  and {len(counts) - _SHOWN} more")
        wanted = ", ".join(f'"{marker}"' for marker in self.markers[:_SHOWN])
        return UserError(
            f"No marker matches the targets file, which has {wanted}. The recording has:\n"
            + "\n".join(lines)
            + "\nCorrect the targets file, or draft one: bci-online inspect FILE --draft NEW.toml"
        )


def load_targets(path: Path | str) -> TargetsFile:
    """Read and check a targets file.

    Args:
        path: A TOML file.
    """
    return load_toml(path, TargetsFile)


def json_object(text: str) -> dict[str, Any] | None:
    """The fields of a JSON marker, or None for any other text."""
    if not text.lstrip().startswith("{"):
        return None
    try:
        return dict(json.loads(text))
    except (ValueError, RecursionError):
        return None


def _spellings(text: str) -> Iterator[list[Any]]:
    """What a marker may be called in a targets file, the most exact first."""
    if (fields := json_object(text)) is not None:
        yield [fields]
        yield [v for key, v in fields.items() if isinstance(v, str) or key in _CODE_FIELDS]
        return
    yield [text]
    yield [part.strip("\"'[] ") for part in text.split(CHANNEL_SEPARATOR)]
    yield [text.rpartition("/")[2]]  # MNE puts BrainVision's marker type first
    if code := re.fullmatch(r"(?:Stimulus/)?S *(\d+)|(\d+)@\d+", text.strip()):
        yield [code[1] or code[2]]


def _means(wanted: Any, found: Any) -> bool:
    """Equality up to case, spaces and the spelling of numbers. A table matches if it is a part."""
    if isinstance(found, dict):
        fields = json_object(wanted) if isinstance(wanted, str) else wanted
        if not isinstance(fields, dict):
            return False
        return all(key in found and _means(value, found[key]) for key, value in fields.items())
    if isinstance(found, list):
        return bool(wanted == found)
    return _plain(wanted) == _plain(found)


def _plain(value: Any) -> str:
    text = "".join(str(value).split()).casefold()
    return repr(float(text)) if re.fullmatch(r"[-+]?\d{1,15}(\.\d*)?", text) else text
