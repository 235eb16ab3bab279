"""Gaussian classes that share one noise covariance across channels and time."""

import numpy as np

from decodekit.plugins._numerics.ensemble.moments import Moments
from decodekit.plugins._numerics.ensemble.noise import Whitening
from decodekit.plugins._numerics.ensemble.prior import shrunk_means
from decodekit.plugins._numerics.ensemble.readout import Readouts


def gaussian(moments: Moments, turns: np.ndarray | None) -> dict[str, Readouts]:
    """Whiten the noise, shrink the class means there, and score by distance to them."""
    noise = Whitening(moments)
    means, kept = shrunk_means(noise.apply(moments.means), moments.sizes, turns)
    offsets = -np.einsum("stkc,stkc->sk", means, means) / 2
    choices = {"signal kept": kept, "correlation kept": 1 - noise.shrinkage}
    return {"gaussian": Readouts(noise.apply_transposed(means), offsets, choices)}
