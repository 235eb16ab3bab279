from typing import Any, Literal

import numpy as np

from decodekit import DecodekitError, Denoiser, plugin
from decodekit.tools import codes_of, shuffle_within


@plugin
class Shuffle(Denoiser):
    """Removes noise correlations, by permuting each channel's trials within their class.

    apply_to: `train` makes the decoder blind to correlations. `both` also shuffles the test trials
        among themselves; that uses their labels, so it is a control and not a decoder.
    random_state: the seed.
    """

    apply_to: Literal["train", "both"] = "train"
    random_state: int = 0

    needs_simultaneous = pointwise = resamples = True
    output_kind = "same"
    citation = "Averbeck, Latham and Pouget 2006, Nat Rev Neurosci 7:358"

    @property
    def uses_test_labels(self) -> bool:
        return self.apply_to == "both"

    def transform(self, X: Any) -> Any:
        return X

    def resample(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        if y is None:
            raise DecodekitError("shuffle needs the labels")
        return shuffle_within(X, codes_of(y), np.random.default_rng(self.random_state))
