"""What each test leaves out: whole groups, or one person's whole trials."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bci_online.errors import UserError
from bci_online.states.dataset import Example, recordings
from bci_online.states.fluctuation import MEMORY_S

_TRIAL_FOLDS = 5


@dataclass(frozen=True)
class Fold:
    """Positions in a list of examples. ``person`` is the group that the model is for, if any."""

    name: str
    train: tuple[int, ...]
    test: tuple[int, ...]
    person: str | None = None


def leaving_out(examples: Sequence[Example], groups: Sequence[str]) -> Fold:
    """Test on these groups, and train on the others."""
    test = [at for at, example in enumerate(examples) if example.group in groups]
    return _testing(", ".join(groups), test, len(examples))


def split(
    examples: Sequence[Example], count: int | None = None, own_s: int | None = None
) -> tuple[Sequence[Example], list[Fold]]:
    """The examples as the folds count them, and the folds.

    Args:
        examples: Labelled trials. If they are all one group's, whole trials are left out.
        count: The number of folds; by default one for each group, or five of trials.
        own_s: Each tested person also gives the training this many seconds of each label.
    """
    several = len({example.group for example in examples}) > 1
    if own_s and (count or not several):
        raise UserError("--own-seconds tests each of several groups in turn, and takes no --folds.")
    if own_s:
        return _own_folds(examples, own_s)
    return examples, group_folds(examples, count) if several else trial_folds(examples, count)


def group_folds(examples: Sequence[Example], count: int | None = None) -> list[Fold]:
    """Each group by itself, or dealt in turn into ``count`` folds that each get every label."""
    labels: dict[str, set[str]] = {}
    for example in examples:
        labels.setdefault(example.group, set()).add(example.label)
    groups = sorted(labels, key=lambda name: (sorted(labels[name]), len(name), name))
    count = min(count or len(groups), len(groups))
    return [leaving_out(examples, groups[fold::count]) for fold in range(count)]


def trial_folds(examples: Sequence[Example], count: int | None = None) -> list[Fold]:
    """Each label's trials dealt in turn into ``count`` folds, or as many as its trials allow."""
    label, fewest = Counter(example.label for example in examples).most_common()[-1]
    if fewest < 2:
        raise UserError(
            f'"{label}" has one trial, and every trial is in the group "{examples[0].group}", so '
            "none can be left out for testing. Record each label at least twice, or add a person."
        )
    count = min(count or _TRIAL_FOLDS, fewest)
    places = {id(example): at for at, example in enumerate(examples)}
    dealt = [places[id(example)] for run in recordings(examples) for example in run]
    dealt.sort(key=lambda at: examples[at].label)
    tests = (dealt[fold::count] for fold in range(count))
    return [_testing(f"{len(test)} trials", test, len(examples)) for test in tests]


def _testing(name: str, test: Sequence[int], count: int) -> Fold:
    return Fold(name, tuple(sorted(set(range(count)) - set(test))), tuple(sorted(test)))


def _own_folds(examples: Sequence[Example], own_s: int) -> tuple[list[Example], list[Fold]]:
    """A trial that is cut in two loses what the smoothing would carry across the cut."""
    pieces: list[Example] = []
    own: set[int] = set()
    taken: Counter[tuple[str, str]] = Counter()
    for number, run in enumerate(recordings(examples)):
        for example in run:
            example, windows = replace(example, file=example.file or str(number)), example.windows
            if (left := own_s - taken[example.group, example.label]) > 0:
                taken[example.group, example.label] += len(windows)
                own.add(len(pieces))
                pieces.append(replace(example, windows=windows[:left]))
                gap, rest = windows[left : left + MEMORY_S], windows[left + MEMORY_S :]
                example = replace(example, lead=gap, windows=rest)
            if len(example.windows):
                pieces.append(example)
    tested = {(piece.group, piece.label) for at, piece in enumerate(pieces) if at not in own}
    for group, label in sorted(set(taken) - tested):
        raise UserError(
            f'{group} has no "{label}" left to test after {own_s} s and a gap of {MEMORY_S} s. '
            "Give fewer --own-seconds."
        )
    folds = []
    for fold in group_folds(pieces):
        test = [at for at in fold.test if at not in own]
        folds.append(replace(_testing(fold.name, test, len(pieces)), person=fold.name))
    return pieces, folds
