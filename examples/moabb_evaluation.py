"""The default decoder beside FBCCA in a MOABB evaluation.

It needs `pip install moabb`, and MOABB downloads the recordings of Kalunga et al. (2016).
"""

from moabb.datasets import Kalunga2016
from moabb.evaluations import WithinSessionEvaluation
from moabb.paradigms import SSVEP
from sklearn.pipeline import make_pipeline

from bci_online.decoding.estimators import FBCCA, EntropyDropDBN


def evaluate(dataset, **options):
    paradigm = SSVEP(fmin=3, fmax=90, events=["13", "17", "21"], n_classes=3)
    targets = {0: 13, 1: 17, 2: 21}  # MOABB numbers the events in the order of their names
    settings = {"rate_hz": 256, "tmin_s": dataset.interval[0], "mains_hz": 50, "window_s": 1}
    pipelines = {
        kind.__name__: make_pipeline(kind(targets, start_s=dataset.interval[0] + 0.5, **settings))
        for kind in (EntropyDropDBN, FBCCA)
    }
    evaluation = WithinSessionEvaluation(paradigm, [dataset], overwrite=True, **options)
    return evaluation.process(pipelines).groupby("pipeline", observed=True)["score"].mean()


if __name__ == "__main__":
    print(evaluate(Kalunga2016()))
