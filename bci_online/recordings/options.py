"""What a user may say about a recording, where the file does not say it."""

import math
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from bci_online.streams.channels import microvolts_per_unit


def _text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) or isinstance(value, Path) else value


def _names(value: Any) -> Any:
    listed = _text(value).split(",") if isinstance(value, str | int) else value
    if not isinstance(listed, list | tuple):
        return value
    return [name for item in listed if (name := str(item).strip())]


def _scale(unit: str) -> float:
    try:
        scale = float(unit)
    except ValueError:
        scale = microvolts_per_unit(unit) or math.nan
    if not 0 < scale < math.inf:
        raise ValueError("It must be uV, mV, V, nV, or the microvolts in one count")
    return scale


_Text = Annotated[str, Field(min_length=1), BeforeValidator(_text)]


class ReadOptions(BaseModel):
    """How to read a recording. What is left as None comes from the file.

    Args:
        eeg: The EEG stream in an XDF file, or a part of a recording's name in a BIDS folder.
        channels: The electrodes, as names, numbers or ranges such as ``"1-8"``. Numbers count from
            1, and in a table they count all of its columns.
        rate_hz: The sampling rate of a table.
        unit: The samples' unit, such as ``"uV"``, or the microvolts in one count.
        time_column: The name or number of a table's timestamps, or ``"none"`` to count its rows.
        marker_column: The name or number of the column or channel that holds the markers.
        marker_file: A file that holds the markers. ``{stem}`` stands for the recording's name
            without its ending. It is sought beside the recording, then in the current folder.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    eeg: _Text | None = None
    channels: Annotated[tuple[str, ...], Field(min_length=1), BeforeValidator(_names)] | None = None
    rate_hz: float | None = Field(default=None, gt=0)
    unit: Annotated[_Text, AfterValidator(lambda unit: _scale(unit) and unit)] | None = None
    time_column: _Text | None = None
    marker_column: _Text | None = None
    marker_file: _Text | None = None

    @property
    def microvolts_per_unit(self) -> float | None:
        """What ``unit`` means."""
        return _scale(self.unit) if self.unit else None

    @property
    def given(self) -> dict[str, Any]:
        """The options that are set."""
        return self.model_dump(include=set(ReadOptions.model_fields), exclude_none=True)

    def overridden(self, other: "ReadOptions") -> Self:
        """A copy that takes every option that ``other`` sets."""
        return self.model_copy(update=other.given)
