"""Training on marked EEG and decoding it. Recordings and live streams take the same path."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bci_online import lab_code
from bci_online.decoding.decoder import Decoder, decoder_named
from bci_online.decoding.epochs import LONGEST_WINDOW_S, SHORTEST_WINDOW_S, Epoch
from bci_online.decoding.flicker import DEFAULT_DECODER
from bci_online.decoding.model import Model
from bci_online.decoding.online.cues import Notify, cues, flicker_of
from bci_online.decoding.online.decoder import OnlineDecoder
from bci_online.errors import UserError
from bci_online.recordings.targets import TargetsFile
from bci_online.streams.signal import Source


@dataclass(frozen=True)
class Decoded:
    """One trial. ``probability`` is the decision's; ``window_s`` is the EEG that it took.

    Flat EEG has no ``decision``, and a probability of 0. ``decoder`` is the one that decided.
    """

    onset_s: float
    marker: str
    decision: str | None
    probability: float
    rest_probability: float
    window_s: float
    decoder: str = DEFAULT_DECODER


@dataclass(frozen=True)
class Task:
    """What to decode, and how.

    ``window_s`` is by default all that the targets file calls usable. With a ``confidence`` a
    window stops growing once its best target is that likely. Rest is an answer only where the
    model has learnt it, unless ``rest`` says otherwise. A lab's decoder is imported from the
    working folder, and only if ``name`` asks for it.
    """

    targets: TargetsFile
    name: str | None = None
    model: Model | None = None
    window_s: float | None = None
    confidence: float | None = None
    rest: bool | None = None
    code_folder: Path | None = None

    def __post_init__(self) -> None:
        if not SHORTEST_WINDOW_S <= self.seconds <= LONGEST_WINDOW_S:
            raise UserError(
                f"The window is {self.seconds:g} s. Give one from {SHORTEST_WINDOW_S:g} to "
                f"{LONGEST_WINDOW_S:g} s, by --window or by start_s and stop_s in the targets file."
            )
        if self.confidence is not None and not 0 < self.confidence < 1:
            raise UserError(f"The confidence is {self.confidence:g}. Give one between 0 and 1.")
        if self.rest and not self.targets.rest_marker:
            raise UserError("To answer rest, the targets file needs a rest_marker. Add one.")
        flicker, name = flicker_of(self.targets), self.name or DEFAULT_DECODER
        folder = Path.cwd() if self.name and lab_code.is_reference(self.name) else None
        if self.model:
            name = self.name or self.model.name
            object.__setattr__(self, "model", self.model.for_flicker(flicker, name, folder))
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "code_folder", folder)
        trials = self.model.trials if self.model else ()
        self.kind.require(trials, flicker, self.targets.start_s, self.seconds)

    @property
    def kind(self) -> type[Decoder]:
        """The decoder's class."""
        return decoder_named(self.name or DEFAULT_DECODER, self.code_folder)

    @property
    def seconds(self) -> float:
        """The length of the window."""
        usable_s = round(self.targets.stop_s - self.targets.start_s, 6)
        return usable_s if self.window_s is None else self.window_s

    @property
    def rest_share(self) -> float:
        """The prior probability of rest, which is zero where rest is not an answer."""
        learnt = self.model.rest_share if self.model else 0.0
        if self.rest is False or not self.targets.rest_marker:
            return 0.0
        return learnt or bool(self.rest) / len(self.targets.markers)

    @property
    def answers(self) -> list[str]:
        """The markers that a decision can be."""
        markers = self.targets.markers
        return markers if self.rest_share else markers[: len(self.targets.targets)]

    @property
    def cautions(self) -> list[str]:
        """What the user may not expect."""
        targets, flicker, found = self.targets, flicker_of(self.targets), []
        trials = self.model.trials if self.model else ()
        if trials and all(t.flicker.frequencies_hz != flicker.frequencies_hz for t in trials):
            found.append("The model was trained on other targets, so it helps less with these.")
        knows_phase = trials and self.kind.learns() and flicker.phase_locked
        if len(set(flicker.frequencies_hz)) < len(flicker) and not knows_phase:
            found.append(
                "Some targets share a frequency. Only a trained dbn, etrca or tdca model with "
                "phase_locked = true can tell them apart."
            )
        if targets.start_s + self.seconds > targets.stop_s + 1e-6:
            found.append(f"The window runs past stop_s = {targets.stop_s:g}, where flicker ends.")
        if not targets.mains_hz and not (self.model and self.model.mains_hz):
            found.append("The targets file has no mains_hz, so both 50 and 60 Hz are removed.")
        return found

    def decoder_for(self, source: Source) -> OnlineDecoder:
        """A decoder that has yet to see any of this source."""
        return OnlineDecoder(
            source.info,
            name=self.name or DEFAULT_DECODER,
            mains_hz=self.targets.mains_hz or (self.model.mains_hz if self.model else None),
            start_s=self.targets.start_s,
            window_s=self.seconds,
            model=self.model,
            code_folder=self.code_folder,
        )


def decode(source: Source, task: Task, notify: Notify = lambda _: None) -> Iterator[Decoded]:
    """A decision for each target or rest marker, as soon as its window has arrived."""
    decoder, flicker, markers = task.decoder_for(source), flicker_of(task.targets), task.answers
    rest_share, deciders = task.rest_share, Counter[str | None]()
    for cue in cues(source, task.targets, decoder, notify, task.confidence):
        if task.confidence is None:
            decision = decoder.decide(cue.onset_s, flicker, window_s=cue.window_s)
        else:
            decision = decoder.decide_when_sure(
                cue.onset_s, flicker, max_window_s=cue.window_s, confidence=task.confidence
            )
        assert decision
        odds, resting = decision.with_rest(rest_share), decision.rest_probability
        answer = None if decision.blind else markers[odds.index(max(odds))]
        probability = 0.0 if decision.blind else max(odds)
        deciders[None if decision.blind else decision.decoder] += 1
        onset_s = round(cue.onset_s, 4)
        yield Decoded(
            onset_s, cue.marker, answer, probability, resting, decision.window_s, decision.decoder
        )
    count = deciders.total()
    for other in deciders.keys() - {None, task.name}:
        notify(
            f"{source.info.name}: {task.name} could not answer in {deciders[other]} of {count} "
            f"trials, so {other} decided those."
        )
    if silent := deciders[None]:
        notify(
            f"{source.info.name}: every channel was flat in {silent} of {count} trials, "
            "so they have no decision. Check the electrodes."
        )


def collect(source: Source, targets: TargetsFile, notify: Notify = lambda _: None) -> Model:
    """A source's cued trials, as a model that has yet to be fitted."""
    decoder, flicker = Task(targets).decoder_for(source), flicker_of(targets)
    trials: list[Epoch] = []
    for cue in cues(source, targets, decoder, notify):
        duration_s = targets.start_s + cue.window_s
        trials += decoder.trials(cue.onset_s, duration_s, flicker, cue.target) or []
    return replace(decoder.model, trials=tuple(trials))


def train(collected: Sequence[tuple[str, Model]], targets: TargetsFile, name: str) -> Model:
    """One model from what ``collect`` found in each named source."""
    model = Model.joined(collected, name)
    if not any(trial.cued is not None for trial in model.trials):
        raise UserError("No target's trial holds any signal. Check the electrodes and the markers.")
    seconds = min(trial.window.seconds for trial in model.trials)
    decoder_named(name, Path()).require(
        model.trials, flicker_of(targets), targets.start_s, seconds / 2
    )
    return model
