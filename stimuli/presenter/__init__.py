"""A PsychoPy window in a process of its own."""

from stimuli.presenter.process import Presenter
from stimuli.presenter.settings import Measured, WindowSettings

__all__ = ["Measured", "Presenter", "WindowSettings"]
