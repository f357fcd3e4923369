"""Values as people read them."""

from collections.abc import Mapping
from typing import Any

from calibration import Estimate

VIRTUAL = "Simulated: the participant is virtual."
_ALWAYS = ("frequency_hz", "colour", "size_deg", "shape", "spacing_deg")


def interface_text(interface: Mapping[str, Any]) -> str:
    """For example "15.2 Hz, colour 240, 5.5° circles, 4.0° apart", and then any other factor."""
    text = "{frequency_hz:.1f} Hz, colour {colour:.0f}, {size_deg:.1f}° {shape}s".format(
        **interface
    )
    text += f", {interface['spacing_deg']:.1f}° apart" if "spacing_deg" in interface else ""
    others = ((name, value) for name, value in interface.items() if name not in _ALWAYS)
    return text + "".join(f", {name} {_value_text(value)}" for name, value in others)


def _value_text(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:.2f}" if 0.1 <= abs(value) < 10 else f"{value:.3g}"


def number_text(value: float, form: str = ".2f") -> str:
    """A number that does not vanish, as a lab's score in volts would at two decimals."""
    return f"{value:{_visible(form, abs(value))}}"


def _visible(form: str, size: float) -> str:
    return form.replace(".2f", ".2g") if 0 < size < 0.005 else form


def estimate_text(estimate: Estimate, form: str = "+.3g") -> str:
    """A value with its interval."""
    form = _visible(form, max(map(abs, estimate)))
    return f"{estimate.mean:{form}} ({estimate.low:{form}} to {estimate.high:{form}})"


def percent_text(share: float | None) -> str:
    """A share, or a dash for none."""
    return "–" if share is None else f"{share:.0%}"


def clock_text(seconds: float) -> str:
    """For example "3:05"."""
    return "{}:{:02}".format(*divmod(round(seconds), 60))


def blocks_text(first: int, last: int) -> str:
    """A run of the log's blocks, counted from 1: "7" or "1-10"."""
    return f"{first + 1}" if first == last else f"{first + 1}-{last + 1}"


def unlogged(line: str) -> str:
    """Hands back what the operator typed, so that it can be kept elsewhere."""
    return f"Not logged: {line.strip()}"
