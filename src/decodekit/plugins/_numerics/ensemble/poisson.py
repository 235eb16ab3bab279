"""Independent channels whose variance is proportional to their rate.

Each channel has its own dispersion (variance over mean), so rates in any unit serve as counts do.
"""

import numpy as np

from decodekit.plugins._numerics.ensemble.modes import to_bins, to_modes
from decodekit.plugins._numerics.ensemble.moments import Moments, separable
from decodekit.plugins._numerics.ensemble.prior import shrunk_means
from decodekit.plugins._numerics.ensemble.readout import Readouts

# An estimated rate of zero becomes this share of the channel's mean, plus this many spikes spread
# over the class's trials. Otherwise one stray spike would rule a class out.
FLOOR_SHARE = 0.05
FLOOR_SPIKES = 0.5
# Totals and timing are each at least this share as noisy as the channel is overall.
LEAST_DISPERSION = 1e-3


def poisson(moments: Moments, turns: np.ndarray | None) -> dict[str, Readouts]:
    """Three likelihoods from one set of smoothed rates.

    `totals` reads how much each channel fired, `shares` the same given the population's total
    (which a shared gain cannot disturb), and `timing` when a channel fired given how much.
    """
    n_sets, n_bins, n_classes, _ = moments.means.shape
    centre = moments.modes.centre.astype(float) * moments.modes.scale
    mean_rate = centre.mean(axis=0)
    variances = moments.moderated_variances(mean_rate * moments.modes.scale)
    dispersion = (variances / mean_rate)[:, :, None]
    dispersion += LEAST_DISPERSION * dispersion.mean(axis=1, keepdims=True)
    slow = dispersion[:, :1]
    fast = dispersion[:, 1:].mean(axis=1, keepdims=True) if n_bins > 1 else slow

    sd = np.sqrt(separable(variances))[:, :, None].astype(moments.means.dtype)
    means, kept = shrunk_means(moments.means / sd, moments.sizes, turns)
    rates = to_bins(means * sd) + centre
    bins_per_class = n_bins * moments.sizes.mean(axis=1)[:, None, None, None]
    floor = FLOOR_SHARE * mean_rate + FLOOR_SPIKES * fast / bins_per_class
    rates = (rates + np.sqrt(rates**2 + 4 * floor**2)) / 2

    centre_modes = to_modes(centre)[:, 0]

    def readouts(weights: np.ndarray, offsets: np.ndarray) -> Readouts:
        """From weights for uncentred modes."""
        weights -= weights.mean(axis=2, keepdims=True)
        offsets = offsets + np.einsum("stkc,tc->sk", weights, centre_modes[: weights.shape[1]])
        return Readouts(weights.astype(sd.dtype), offsets, {"signal kept": kept})

    totals = rates.sum(axis=1, keepdims=True)
    population = (totals / slow).sum(axis=3, keepdims=True)
    per_total = np.sqrt(n_bins) / slow  # the first mode is the total over this root
    none = np.zeros((n_sets, n_classes))
    models = {
        "poisson totals": readouts(np.log(totals) * per_total, -population[:, 0, :, 0]),
        "poisson shares": readouts(np.log(totals / population) * per_total, none),
    }
    if n_bins > 1:
        models["poisson timing"] = readouts(to_modes(np.log(rates / totals) / fast), none)
    return models
