"""Which bands, features and electrodes carry the state, tested as in Zheng and Lu (2015)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bci_online.arrays import FloatArray
from bci_online.features.bands import BANDS_HZ
from bci_online.states.caps import compare_caps, importance
from bci_online.states.dataset import Example
from bci_online.states.evaluation import evaluate
from bci_online.states.folds import split
from bci_online.states.method import Method, pairs_for
from bci_online.states.names import Feature, Kind
from bci_online.states.scores import Scores
from bci_online.states.training import Trainer

_FOLDS = 5


@dataclass(frozen=True)
class Breakdown:
    """The scores of the classifier ``kind``, in ``folds`` folds, with one thing changed at a time.

    ``weights`` (channels, 5) is the ``importance`` in a model of the kind ``weighed``, fitted to
    all the data. ``electrodes`` lists each cap's.
    """

    kind: Kind
    folds: int
    bands: dict[str, Scores]
    features: dict[str, Scores]
    caps: dict[str, Scores]
    electrodes: dict[str, Sequence[str]]
    weighed: Kind
    weights: FloatArray
    notes: list[str]


def break_down(
    examples: Sequence[Example],
    method: Method,
    kind: Kind | None = None,
    *,
    seed: int = 0,
    notify: Callable[[str], None] = lambda _: None,
) -> Breakdown:
    """Score each band alone, each feature and each reduced cap, in five folds at most.

    Args:
        examples: Labelled trials.
        method: What stays the same while one thing changes.
        kind: The classifier. By default an SVM scores and the DBN gives the weights, as in the
            paper.
        seed: Of the DBN.
        notify: Is told as each part begins.
    """
    scorer, channels = kind or Kind.SVM, examples[0].windows.channels
    _, folds = split(examples, _FOLDS)
    caps, electrodes, notes = compare_caps(
        examples, scorer, None, _FOLDS, notify, method=method, seed=seed
    )

    def score(name: str, changed: Method) -> Scores:
        if changed == method:
            return caps["all"]
        notify(f"Scoring {name}")
        return evaluate(examples, folds, [scorer], changed, seed=seed)[scorer]

    bands = {band: score(band, replace(method, bands=(band,))) for band in BANDS_HZ}
    features = {}
    for feature in Feature:
        if (pairs := pairs_for(feature, channels)) and not pairs.names:
            notes.append(f"The electrodes form none of the pairs of {feature.upper()}.")
        else:
            features[feature.upper()] = score(feature.upper(), replace(method, feature=feature))
    if method.fluctuations:
        name = f"{method.feature.upper()} without fluctuations"
        features[name] = score(name, replace(method, fluctuations=False))
    model = Trainer(examples, method, seed).model(kind if kind and kind != Kind.KNN else Kind.DBN)
    weights = importance(model)
    assert weights is not None
    bands["all"] = caps["all"]
    return Breakdown(
        scorer, len(folds), bands, features, caps, electrodes, model.kind, weights, notes
    )
