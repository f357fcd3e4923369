"""The defaults of a study that follow from its other keys."""

from itertools import combinations
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from bci_online.session.config import sections, variants
from bci_online.session.config.factors import FactorsTable, FactorTable
from stimuli import Arrangement

if TYPE_CHECKING:
    from bci_online.session.config.study import Study

_FAR_APART_DEG = 10.0  # stands for the gap of a single target, or of those at the edges
LONG_BLOCKS = {  # the protocol's defaults in a study of long blocks
    "instructions_s": 15.0,
    "background_s": 30.0,
    "trials": 8,
    "cue_s": 1.0,
    "baseline_s": 2.0,
    "flicker_s": 4.0,
    "feedback_s": 0.5,
    "rest_after_blocks": True,
    "max_repeats": 4,
}


def is_spaced(study: "Study") -> bool:
    """Whether the gap between the searched targets can be chosen."""
    targets = study.targets
    placed = targets.positions_deg or targets.layout == "edges" or targets.count == 1
    return study.search.layout == "speller" or not placed


def gap_deg(targets: Arrangement, size_deg: float) -> float:
    """Between the nearest two targets that have places of their own."""
    pairs = combinations(targets.positions_deg, 2)
    apart = (max(abs(x - u), abs(y - v)) - size_deg for (x, y), (u, v) in pairs)
    return max(0.0, min(apart, default=_FAR_APART_DEG))


def factors(study: "Study") -> FactorsTable:
    """The lab's own frequencies are not searched, and a study with no search holds every factor."""
    table, spaced = study.factors, is_spaced(study)
    own_hz = study.targets.frequencies_hz and study.search.layout != "speller"
    tables = {}
    if own_hz and "frequency_hz" not in table.root:
        tables["frequency_hz"] = FactorTable(fixed=study.targets.arrangement.centre_hz)
    table = table.completed(tables, spaced=spaced)
    if study.search.method != sections.NO_SEARCH:
        return table
    try:
        return table.completed(variants.held(table, study.conditions), spaced=spaced)
    except ValidationError as error:
        raise ValueError(
            f"conditions: {error.errors()[0]['msg'].removeprefix('Value error, ')}"
        ) from None


def defaults(study: "Study") -> dict[str, dict[str, Any]]:
    """A study that counts blocks, or needs long ones, and sets no minutes, gets long blocks."""
    search, protocol = study.search, study.protocol
    implied: dict[str, dict[str, Any]]
    rated = protocol.ask_comfort or search.comfort_floor is not None
    pooled = study.objective.pooled or rated
    if search.minutes is None and (search.blocks or protocol.trials > 1 or pooled):
        single = protocol.trials == 1 and "trials" in protocol.model_fields_set
        implied = {"search": {"blocks": 15}, "protocol": {} if single else dict(LONG_BLOCKS)}
    else:
        implied = {"search": {"minutes": 3.0}, "protocol": {"trials": 4} if pooled else {}}
        implied["protocol"]["max_repeats"] = min(4, -(-max(protocol.trials, 4 * pooled) // 2))
    if study.objective.needs_baseline:
        implied["protocol"]["baseline_s"] = LONG_BLOCKS["baseline_s"]
    if rated:
        implied["protocol"] |= {"rest_after_blocks": True, "ask_comfort": True}
    if study.conditions or search.method == sections.NO_SEARCH:
        implied["search"] = {"method": sections.NO_SEARCH}
        implied["protocol"] |= {"confirmation_pairs": 0, "calibration_trials": 0}
    if study.targets.count == 1:  # there is no choice to calibrate
        implied["protocol"]["calibration_trials"] = 0
    if "duty" in study.factors.root or any("duty" in row for row in study.conditions):
        implied["targets"] = {"waveform": "square"}
    if search.layout == "speller":  # a key takes longer to find, and to tell from its neighbours
        implied["protocol"]["cue_s"] = 1.0
        implied["decoder"] = {"window_s": min(2.0, protocol.flicker_s)}
    if "max_total_s" not in study.limits.model_fields_set:  # a lab's own limit covers everything
        implied["limits"] = {"max_use_s": sections.USE_S}
    return implied
