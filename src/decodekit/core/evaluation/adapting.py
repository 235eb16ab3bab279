"""`adapt: offset`: new class offsets for new conditions, under the same weights."""

import numpy as np

from decodekit.core.data.prediction import Prediction
from decodekit.core.data.targets import Target
from decodekit.core.splitting.folds import Fold


def refit_offsets(stack: Prediction, fold: Fold, labelings: np.ndarray, target: Target) -> None:
    """Change a fold's predictions in place. A trial's offsets come from other test trials."""
    from decodekit.numerics.offsets import fit_offsets  # scipy.optimize is slow to import

    for site in np.ndindex(stack.values.shape[:3]):
        scores, truth = stack.scores[site].astype(float), labelings[site[2]]
        for inner in fold.adapt:
            train, test = (np.searchsorted(fold.test, rows) for rows in (inner.train, inner.test))
            offsets = fit_offsets(scores[train], truth[inner.train])
            stack.scores[site][test] = scores[test] + offsets
    stack.values = target.decide(stack.scores)
    stack.probabilities = None  # a decoder's own are of the old offsets
