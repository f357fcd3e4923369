"""The study that `state init` writes: a protocol that needs no media, with every key."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from bci_online.session.config.study_file import DEMO_RIG
from bci_online.session.config.template import ANY_RIG, Section, keys_of, lines_of, sections_of
from bci_online.session.state.study import RatingTable, StateStudy, StimulusTable
from bci_online.session.state.study_file import StateStudyFile
from bci_online.tomlfile import parse_toml

_HEAD = """\
# A bci-online state study. A commented-out key shows its default or, marked "e.g.", an example.
# Fill in [display] and mains_hz, then try the rig with: bci-online check THIS-FILE
"""
_ANY_TASK = {"label": "any", "seconds": 1}
_PROTOCOL = {"hint_s": 4, "rest_s": 2}
_TASKS = """
# Three tasks, six times each, in under ten minutes. For emotion, replace them with your own clips.
[[stimuli]]
label = "rest"
seconds = 25
repeats = 6
hint = "Relax, with your eyes open.\\nLook at the dot."
text = "Relax, with your eyes open"

[[stimuli]]
label = "eyes closed"
seconds = 25
repeats = 6
hint = "When the dot appears, close your eyes.\\nOpen them when you hear the tone."
text = "Close your eyes until the tone"
tone = true

[[stimuli]]
label = "arithmetic"
seconds = 25
repeats = 6
hint = "In your head, keep subtracting {step} from {number}.\\nGo as fast as you can."
text = "Keep subtracting {step} from {number}"
"""


def template(given: Mapping[str, Mapping[str, Any]]) -> str:
    """The shipped protocol, with the keys that are ``given`` filled in by section."""
    lines = lines_of(_tables(), {"protocol": _PROTOCOL, **given})
    examples = "\n".join(lines_of(_lists(), {})).replace("\n[", "\n# [")
    return "\n".join([_HEAD, *lines, _TASKS + examples, ""])


def demo_study() -> StateStudyFile:
    """The shipped protocol on a virtual screen."""
    protocol = "".join(f"{key} = {value}\n" for key, value in _PROTOCOL.items())
    text = f"{DEMO_RIG}\n[protocol]\n{protocol}{_TASKS}"
    study = parse_toml(text, StateStudy, "The demo's study")
    return StateStudyFile.of(study, text.encode(), Path("study.toml"))


def _tables() -> Iterator[Section]:
    return sections_of(StateStudy.model_validate(ANY_RIG | {"stimuli": [_ANY_TASK]}))


def _lists() -> Iterator[Section]:
    stimulus, rating = (
        StimulusTable.model_validate(_ANY_TASK),
        RatingTable(name="any", question="?"),
    )
    for name, table in (("[stimuli]", stimulus), ("[ratings]", rating)):
        yield name, type(table).__doc__ or "", list(keys_of(table))
