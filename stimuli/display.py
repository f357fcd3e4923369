"""A flat screen and where the eye is."""

import math
from dataclasses import dataclass

PATCH_CM = 1.5


@dataclass(frozen=True)
class Display:
    """The picture's size, seen from straight in front of its centre.

    Light rises as (pixel value)^gamma. With ``photodiode``, a square in the bottom left corner
    is white during flicker.
    """

    width_cm: float
    height_cm: float
    distance_cm: float
    refresh_hz: float
    gamma: float = 2.2
    photodiode: bool = False

    def offset_cm(self, angle_deg: float) -> float:
        """How far from the centre the screen meets a line of sight at this angle."""
        if abs(angle_deg) >= 90:
            return math.copysign(math.inf, angle_deg)
        return self.distance_cm * math.tan(math.radians(angle_deg))
