"""For denoisers that learn what noise is from repeats of a class."""

import numpy as np

from decodekit import DecodekitError
from decodekit.tools import codes_of


def repeated_codes(y: np.ndarray | None) -> np.ndarray:
    """Each trial's class position. Without repeats, noise cannot be told from signal."""
    if y is None:
        raise DecodekitError("this denoiser learns from repeats of a class: call fit(X, y)")
    codes = codes_of(y)
    if np.bincount(codes).max() < 2:
        raise DecodekitError(
            "this denoiser needs a class with two training trials or more, "
            "but has one sample of each"
        )
    return codes


def varying(X: np.ndarray) -> np.ndarray:
    """Channels x bins: where the training trials differ. A denoiser leaves the rest unchanged.

    A slight change would give such a feature a tiny SD, and a decoder that standardises it would
    then take one spike in a new trial for hundreds of SDs.
    """
    return np.ptp(X, axis=0) > 0
