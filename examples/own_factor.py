"""A factor of your own: the targets' hue, at whatever luminance the search has chosen.

Put this file beside the study file, and add to that:

    [factors]
    hue_deg = "own_factor:hue"
"""

import colorsys

from bci_online import Factor
from calibration import Continuous, Normal
from stimuli import Hue


def in_hue(scene, degrees):
    rgb = bytes(round(255 * share) for share in colorsys.hsv_to_rgb(degrees / 360, 1, 1))
    return scene.changed(palette=(Hue(128, f"#{rgb.hex()}"),))


hue = Factor(
    Continuous("hue_deg", 0, 300, prior=Normal(120, 100)), draw=in_hue, unit="°", title="hue"
)
