"""Write the manual's reference pages from the code: python -m tools.reference"""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from bci_online.session.config.template import sections

DOCS = Path(__file__).parent.parent / "docs"
_MADE = "`python -m tools.reference` writes this page from the code."
PUBLIC = {  # each heading's names, and for a class the methods that are listed under it
    "Sessions": (
        "bci_online.rehearse",
        "bci_online.VirtualPerson borrowing",
        "bci_online.load_session",
        "bci_online.results.session.Session all last to_dataframe to_mne",
        "bci_online.selections",
    ),
    "Your own factor, score or decoder": (
        "bci_online.Factor",
        "bci_online.CuedTrial",
        "bci_online.Objective",
        "bci_online.Decoder fit probabilities",
        "bci_online.PipelineDecoder features",
    ),
    "The optimiser": (
        "calibration.Optimizer ask tell recommend predict should_stop rate veto gentlest",
        "calibration.ssvep_space",
        "calibration.Space narrow fix with_prior with_factor",
        "calibration.Continuous",
        "calibration.Choice",
        "calibration.Population fit best",
        "calibration.confirmation.confirmed_gain",
        "bci_online.results.suggestion.suggest",
    ),
    "Recordings and decoding": (
        "bci_online.recordings.reader.read",
        "bci_online.recordings.reader.ReadOptions",
        "bci_online.decoding.estimators.EntropyDropDBN fit predict predict_proba",
        "bci_online.decoding.online.OnlineDecoder push decide decide_when_sure self_paced learn",
    ),
    "Stimuli": (
        "stimuli.Interface",
        "stimuli.Arrangement",
        "stimuli.Scene changed",
        "stimuli.Limits objection",
        "stimuli.presenter.Presenter show report",
    ),
}


def study_keys() -> Iterator[str]:
    """The lines of the page on a study file's keys."""
    yield f"# Study keys\n\nSee [the study file](study-file.md) for examples. {_MADE}"
    for section, remark, keys in sections():
        yield f"\n## `[{section}]`\n" if section else "\n## Above the first section\n"
        if remark:
            yield f"{remark}\n"
        yield "| Key | Default | Meaning |\n|---|---|---|"
        for name, value, is_example, meaning in keys:
            yield f"| `{name}` | {'e.g. ' * is_example}`{value}` | {meaning} |"


def api() -> Iterator[str]:
    """The lines of the page on the Python names."""
    yield f"# API reference\n\nSee [Python](python-api.md) for examples. {_MADE}"
    for heading, entries in PUBLIC.items():
        yield f"\n## {heading}"
        for name, *methods in map(str.split, entries):
            found = resolve_name(name)
            call = name.rpartition(".")[2] + _parameters(found)
            yield f"\n### {name}\n\n`{call}`\n\n{_text(found)}"
            for method in (getattr(found, method) for method in methods):
                yield f"\n**`.{method.__name__}{_parameters(method)}`** {_text(method)}"


def pages() -> dict[Path, str]:
    """Each page's place and text."""
    made = {"study-keys.md": study_keys(), "api.md": api()}
    return {DOCS / name: "\n".join(lines) + "\n" for name, lines in made.items()}


def _parameters(function: Any) -> str:
    """Names, with the defaults that are short and the same on every computer."""
    shown = []
    for name, parameter in inspect.signature(function).parameters.items():
        default, keyword = parameter.default, parameter.kind == parameter.KEYWORD_ONLY
        plain = isinstance(default, str | float | int | None) or default == ()
        value = "" if default is parameter.empty else f"={default!r}" if plain else "=…"
        shown += ["*"] * (keyword and "*" not in shown)
        shown += ["**" * (parameter.kind == parameter.VAR_KEYWORD) + name + value] * (
            name != "self"
        )
    return f"({', '.join(shown)})"


def _text(function: Any) -> str:
    """A docstring as Markdown, with its arguments as a list."""
    text = re.sub(r"\n {8}", " ", inspect.getdoc(function) or "").replace("``", "`")
    text = re.sub(r"(?m)^(Args|Attributes|Returns):\n", "", text).replace(
        "Raises:\n", "It raises:\n\n"
    )
    return re.sub(r"(?m)^ {4}(?:(\w+): )?", lambda m: f"- `{m[1]}`: " if m[1] else "", text)


if __name__ == "__main__":
    for path, page in pages().items():
        path.write_text(page, encoding="utf-8", newline="\n")
