"""A methods paragraph that says what one session really did."""

from bci_online.session.events import Block, Part, Proposal
from bci_online.session.folder import Session
from bci_online.session.scores import GAZE_SHIFT_S
from bci_online.session.study import Study
from bci_online.views.report.quality import scored_labels
from calibration import Choice, Continuous
from calibration.space import Factor

FACTORS = {
    "frequency_hz": ("centre frequency", " Hz"),
    "colour": ("colour", ""),
    "size_deg": ("size", "°"),
    "spacing_deg": ("spacing", "°"),
    "shape": ("shape", ""),
    "depth": ("modulation depth", ""),
}
_METHODS = {
    "tuning": "Bayesian optimisation with a Gaussian process about a product of tuning curves",
    "published": "Bayesian optimisation with a prior-warped kernel and expected improvement "
    "(doi:10.13245/j.hust.210720)",
    "unwarped": "Bayesian optimisation with an unwarped Gaussian process",
    "latin": "a Latin hypercube design",
    "orthogonal": "an orthogonal design",
    "random": "random search",
}
_OBJECTIVES = {
    "whitened": "the whitened response at the cued frequency",
    "ersp": "the event-related spectral perturbation, ERSP = (P₊ − P₋) / P₋, where P₊ and P₋ are "
    "the power at the cued frequency and its second harmonic during flicker and baseline on "
    "{channels}",
    "snr": "the ratio of power at the cued frequency to that beside it on {channels}, minus 1",
    "accuracy": "the accuracy above chance of uncalibrated decisions on {window_s:g} s windows",
    "itr": "the information transfer rate of uncalibrated decisions on {window_s:g} s windows",
}
_DECODERS = {
    "dbn": "a deep belief network on differential-entropy features",
    "cca": "canonical correlation analysis",
    "fbcca": "filter-bank canonical correlation analysis",
    "etrca": "ensemble task-related component analysis",
    "tdca": "task-discriminant component analysis",
}


def methods(session: Session) -> str:
    """Empty for a session that never started its rig."""
    if not session.all(Part):
        return ""
    versions = dict.fromkeys(
        ", ".join(f"{name} {version}" for name, version in part.versions.items())
        for part in session.all(Part)
    )
    return " ".join(
        [
            *["The participant and the EEG were simulated."] * session.virtual,
            _rig(session),
            _search(session),
            _decoding(session.study),
            f"Software: {'; after resuming, '.join(versions)}.",
            f"The session's seed was {session.opened.seed}, from the study's {session.study.seed}.",
        ]
    )


def _rig(session: Session) -> str:
    study, part = session.study, session.all(Part)[0]
    protocol, display, allowed = study.protocol, part.display, study.protocol.max_dropped_frames
    return (
        f"{study.targets.count} targets flickered as {study.targets.waveform} waves, each at its "
        f"own frequency and a quarter of a cycle from the last, on a {display.width_cm:.4g} × "
        f"{display.height_cm:.4g} cm screen at {display.refresh_hz:.4g} Hz (gamma "
        f"{display.gamma:g}) seen from {display.distance_cm:g} cm. EEG was recorded from "
        f"{len(part.signal.eeg)} channels at {part.signal.rate_hz:g} Hz, with mains at "
        f"{study.amplifier.mains_hz} Hz. After {protocol.background_s:g} s of resting EEG, each "
        f"block had {protocol.trials} trials of a {protocol.cue_s:g} s cue, a "
        f"{protocol.baseline_s:g} s still baseline and {protocol.flicker_s:g} s of flicker, with "
        f"at least {protocol.rest_s:g} s of rest between blocks. Trials with gaps, artefacts or "
        f"{f'more than {allowed}' if allowed else 'any'} dropped frames were shown again, up to "
        f"{protocol.max_repeats} in a block."
    )


def _search(session: Session) -> str:
    study, blocks, proposal = session.study, session.all(Block), session.last(Proposal)
    table, earlier = study.search, len(session.opened.earlier)
    objective = _OBJECTIVES[table.objective].format(
        channels=", ".join(scored_labels(session)), window_s=table.score_window_s
    )
    text = (
        f"The interface was searched by {_METHODS[table.method]}"
        f"{f', starting from {earlier} earlier participants,' if earlier else ''} for "
        f"{sum(block.phase == 'search' for block in blocks)} blocks"
        f"{f' (it ended because {proposal.stop})' if proposal and proposal.stop else ' so far'}. "
        f"The factors were {', '.join(map(_factor, study.factors.space.factors))}; colour is the "
        f"sRGB grey level of equal luminance. A block's score was {objective}, with a jackknife "
        "standard error."
    )
    if table.comfort_floor:
        text += f" The recommendation needed a likely comfort above {table.comfort_floor:g} of 7."
    if confirming := sum(block.phase == "confirmation" for block in blocks):
        text += (
            f" The recommended and the starting interface were then compared on {confirming} "
            "fresh blocks in randomised, counterbalanced order, with a 90% t interval."
        )
    return text


def _factor(factor: Factor) -> str:
    name, unit = FACTORS[factor.name]
    if isinstance(factor, Choice):
        return f"{name} ({' or '.join(factor.levels)})"
    if not isinstance(factor, Continuous):
        return f"{name} (fixed at {str(factor.value).removesuffix('.0')}{unit})"
    prior = f", prior {factor.prior.mean:g} ± {factor.prior.sd:g}" if factor.prior else ""
    return f"{name} ({factor.low:g}–{factor.high:g}{unit}{prior})"


def _decoding(study: Study) -> str:
    table = study.decoder
    window = (
        "as much EEG as it needed" if table.dynamic_stopping else f"{table.window_s:g} s of EEG"
    )
    return (
        f"Every trial was decoded live by {_DECODERS[table.name]}, from {window} starting "
        f"{table.start_s:g} s after the onset. Information transfer rates are Wolpaw's, and in "
        f"blocks count {GAZE_SHIFT_S:g} s for each shift of gaze."
    )
