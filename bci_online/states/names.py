"""The options of state recognition. Light enough for ``--help`` to import."""

from enum import StrEnum


class Feature(StrEnum):
    """Zheng and Lu's five features. On their 62 channels DE and PSD have 310 values, DASM and RASM
    135, and DCAU 115."""

    DE = "de"
    PSD = "psd"
    DASM = "dasm"
    RASM = "rasm"
    DCAU = "dcau"


class Smoothing(StrEnum):
    """The Kalman filter, the smoother that also looks ahead, or neither."""

    CAUSAL = "causal"
    SMOOTHER = "smoother"
    NONE = "none"


class Kind(StrEnum):
    """A classifier. ``DBN``, which ``AUTO`` also means, is a few small networks that learn through
    noise. ``PAPER`` is Zheng and Lu's single large one."""

    AUTO = "auto"
    DBN = "dbn"
    PAPER = "paper"
    LOGISTIC = "logistic"
    SVM = "svm"
    KNN = "knn"


class Numbers(StrEnum):
    """What numeric labels are. ``AUTO`` takes four or more different ones for a scale."""

    AUTO = "auto"
    SCALE = "scale"
    CLASSES = "classes"
