"""The least-squares estimator."""

import numpy as np
from pydantic import PositiveFloat
from sklearn.linear_model import Ridge, RidgeCV

from decodekit import plugin
from decodekit.plugins._numerics.design import standardise
from decodekit.plugins.decoders._population import PointEstimator

PENALTIES_PER_TRIAL = np.logspace(-5, 1, 13)


@plugin
class LeastSquaresEstimator(PointEstimator):
    """The least-squares estimator: linear regression of the angle's cosine and sine.

    alpha: The ridge penalty on standardised totals. By default it is chosen by the
        leave-one-out error of the training trials.
    """

    citation = "Salinas and Abbott 1994, J Comput Neurosci 1:89"

    alpha: PositiveFloat | None = None

    def fit_map(
        self, totals: np.ndarray, codes: np.ndarray, directions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        (Z,), (mean,), (inverse_sd,) = standardise(totals[None], float)
        ridge = Ridge(self.alpha) if self.alpha else RidgeCV(PENALTIES_PER_TRIAL * len(Z))
        weights = ridge.fit(Z, directions[codes]).coef_ * inverse_sd
        return weights, ridge.intercept_ - weights @ mean
