"""What every decoder is: the built-in ones, and a lab's own."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from bci_online import lab_code
from bci_online.arrays import FloatArray
from bci_online.decoding.epochs import Epoch, Window
from bci_online.decoding.flicker import DECODERS, DEFAULT_DECODER, Flicker
from bci_online.errors import UserError


class UntrainableError(UserError):
    """A decoder lacks the trials that it needs."""


class Decoder(ABC):
    """Says which target a window of EEG points to. It is made with no arguments.

    Whether any target is attended at all, and whether the channels work, is judged for it.

    Attributes:
        description: A phrase for the methods paragraph.
        stand_in: The built-in decoder that answers whenever this one cannot. The log says when.
    """

    description: ClassVar[str] = ""
    stand_in: ClassVar[str] = DEFAULT_DECODER

    def fit(self, epochs: Sequence[Epoch]) -> None:  # noqa: B027
        """Learn from these trials alone. A session calls it after every cued trial.

        Args:
            epochs: Each has a ``window``, its ``flicker``, and the target that was ``cued``,
                which is None in a rest. During a search the flicker differs between them.
        """

    @abstractmethod
    def probabilities(self, window: Window, flicker: Flicker) -> ArrayLike | None:
        """Each target's probability of being the attended one, or None if it cannot say yet.

        Args:
            window: Has ``eeg`` (channels, samples), ``rate_hz`` and ``labels``. Its length varies.
                After ``fit`` it has the channels of those trials.
            flicker: Has each target's ``frequencies_hz`` and ``phases_deg``.
        """

    @classmethod
    def learns(cls) -> bool:
        """Whether it has any use for trials."""
        return cls.fit is not Decoder.fit

    @classmethod  # noqa: B027
    def require(
        cls, epochs: Sequence[Epoch], flicker: Flicker, start_s: float, window_s: float
    ) -> None:
        """Raise ``UntrainableError`` if these trials will not do for such windows."""


class PipelineDecoder(Decoder):
    """A scikit-learn classifier as a decoder. Set ``pipeline`` in a subclass.

    A copy is fitted for each flicker and length of window, once every target has two trials.

    Attributes:
        pipeline: Takes (trials, ...) arrays of ``features``, and has ``predict_proba``.
        needs_phase: Set it false if the features do not depend on when a window starts. The
            pipeline then answers late in a long flicker too, as free use needs.
    """

    pipeline: ClassVar[Any]
    needs_phase: ClassVar[bool] = True

    def __init__(self) -> None:
        self.fit([])

    def features(self, window: Window, flicker: Flicker) -> FloatArray:
        """The pipeline's input for one window. By default its EEG, (channels, samples)."""
        return window.eeg

    def fit(self, epochs: Sequence[Epoch]) -> None:
        self._epochs, self._fitted = epochs, dict[tuple[Flicker, int | None, int], Any]()

    def probabilities(self, window: Window, flicker: Flicker) -> FloatArray | None:
        own = [e for e in self._epochs if e.flicker == flicker and e.cued is not None]
        if not own or (self.needs_phase and not window.unbroken):
            return None
        if not self.needs_phase:  # a window longer than the trials is decided by its end
            length = min(len(window), int(np.median([len(epoch.window) for epoch in own])))
            window = window.part(len(window) - length, length)
        key = flicker, window.first if self.needs_phase else None, len(window)
        if key not in self._fitted:
            self._fitted[key] = self._fit_to(window, own)
        if (fitted := self._fitted[key]) is None:
            return None
        return np.asarray(fitted.predict_proba(self.features(window, flicker)[None])[0])

    def _fit_to(self, like: Window, epochs: Sequence[Epoch]) -> Any:
        from sklearn.base import clone

        rows, cues, flicker = [], [], epochs[0].flicker
        for epoch in epochs:
            start = like.first - epoch.window.first if self.needs_phase else 0
            if 0 <= start <= len(epoch.window) - len(like):
                rows.append(self.features(epoch.window.part(start, len(like)), flicker))
                cues.append(epoch.cued or 0)
        if np.bincount(cues, minlength=len(flicker)).min() < 2:
            return None
        return clone(self.pipeline).fit(np.array(rows), np.array(cues))


def decoder_named(name: str, folder: Path | None = None) -> type[Decoder]:
    """A built-in decoder's class, or a lab's from ``folder``. A bare classifier is wrapped."""
    name = lab_code.checked_name(name, DECODERS, "decoder")
    found = resolve_name(DECODERS[name]) if name in DECODERS else lab_code.load(name, folder)
    if isinstance(found, type) and issubclass(found, Decoder):
        return found
    if hasattr(found, "predict_proba"):
        with lab_code.blamed_on(name):
            pipeline = found() if isinstance(found, type) else found
        return type(name, (PipelineDecoder,), {"pipeline": pipeline})
    raise UserError(
        f"{name} is no decoder. Subclass bci_online.Decoder, or name a scikit-learn classifier "
        "that has predict_proba."
    )
