"""What the participant sees: interfaces, their geometry, colour and flicker, and safety limits.

``stimuli.presenter`` shows them in a PsychoPy window. Nothing else here imports PsychoPy.
"""

from stimuli.colour import PALETTE, Hue
from stimuli.display import Display
from stimuli.errors import StimulusError
from stimuli.interface import Arrangement, Interface, Scene
from stimuli.limits import Limits
from stimuli.orders import Still, Stimulus, Trial

__all__ = [
    "PALETTE",
    "Arrangement",
    "Display",
    "Hue",
    "Interface",
    "Limits",
    "Scene",
    "Still",
    "Stimulus",
    "StimulusError",
    "Trial",
]
