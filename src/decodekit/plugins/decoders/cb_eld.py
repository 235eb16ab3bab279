"""The correlation-blind empirical linear decoder."""

import numpy as np

from decodekit import plugin
from decodekit.plugins.decoders.eld import Eld
from decodekit.tools import shuffle_within


@plugin
class CbEld(Eld):
    """The correlation-blind ELD: trained with each channel's trials shuffled within class.

    Test trials stay as recorded, so the gap to `eld` is the cost of ignoring noise correlations.

    random_state: Seeds the shuffle and the split of the training trials.
    """

    needs_simultaneous = True

    def _training_trials(
        self, totals: np.ndarray, codes: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        return shuffle_within(totals, codes, rng)
