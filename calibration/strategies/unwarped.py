"""The paper's comparator: its Gaussian process without the priors."""

from calibration.strategies.published import Published


class Unwarped(Published):
    """The kernel is not warped, and the first blocks are uniform on the factors' ranges."""

    warped = False
