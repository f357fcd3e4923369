"""What the sections of a study file are made of."""

from collections.abc import Collection
from pathlib import PureWindowsPath
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from bci_online import lab_code


class Table(BaseModel):
    """A section in which unknown keys are mistakes.

    The text under each key, and its example, go into the template and the manual's reference.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def one_of(*names: str) -> Any:
    """A check that a word, in any letter case, is among these."""

    def check(name: str) -> str:
        if name.strip().lower() not in names:
            raise ValueError(f"It must be one of {', '.join(names)}")
        return name.strip().lower()

    return AfterValidator(check)


def built_in_or_own(names: Collection[str], kind: str) -> Any:
    """The same, where a lab's ``module:name`` will do too."""
    return AfterValidator(lambda name: lab_code.checked_name(name, names, kind))


def _distinct(labels: tuple[str, ...]) -> tuple[str, ...]:
    if len({label.casefold() for label in labels}) < len(labels) or not all(labels):
        raise ValueError("Each must be different, and none empty")
    return labels


def beside_the_study(name: str) -> str:
    """A picture's file name, which may not lead out of the study file's folder."""
    path = PureWindowsPath(name)  # which takes both kinds of slash
    if not name or path.anchor or ".." in path.parts:
        raise ValueError("An image must be in the study file's folder, or in a folder inside it")
    return path.as_posix()


ImageFile = Annotated[str, AfterValidator(beside_the_study)]
Positive = Annotated[float, Field(gt=0)]
Labels = Annotated[tuple[str, ...], AfterValidator(_distinct)]
