"""The population vector."""

import numpy as np

from decodekit import plugin
from decodekit.plugins._numerics.arrays import class_means
from decodekit.plugins.decoders._population import PointEstimator

# Tuning below this share of a channel's largest value is rounding error.
LEAST_DEPTH = 1e-12


@plugin
class PopulationVector(PointEstimator):
    """The population vector: each channel votes for its preferred angle with its response.

    The preferred angle is the peak of a cosine fitted to the class means, so that uneven angles
    and unequal classes do not pull it aside. `coef_` holds its cosine and sine.

    subtract_baseline: Vote with the response above the cosine's baseline. Without this, the
        estimates lean towards the angles that most channels prefer.
    """

    citation = "Georgopoulos, Schwartz and Kettner 1986, Science 233:1416"

    subtract_baseline: bool = True

    def fit_map(
        self, totals: np.ndarray, codes: np.ndarray, directions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        tuning, centre = class_means(totals, codes), directions.mean(axis=0)
        slopes = np.linalg.lstsq(directions - centre, tuning - tuning.mean(axis=0), rcond=1e-9)[0]
        depth = np.hypot(*slopes)
        votes = slopes / np.where(depth > LEAST_DEPTH * np.abs(totals).max(axis=0), depth, np.inf)
        baseline = tuning.mean(axis=0) - centre @ slopes
        return votes, -votes @ baseline * self.subtract_baseline
