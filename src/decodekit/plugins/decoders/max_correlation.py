"""The maximum correlation classifier."""

from collections.abc import Iterator

import numpy as np

from decodekit import Info, LinearDecoder, LinearReadout, Size, Stack, Unsuitable, plugin
from decodekit.plugins._numerics.design import Labelings
from decodekit.plugins._numerics.shrinkage import inverse_sd
from decodekit.plugins._numerics.stack import Designs, unscaled_readout


@plugin
class MaxCorrelation(LinearDecoder):
    """The class whose mean z-scored pattern correlates best with the trial's.

    Every bin of every channel is a feature; put `pool` before it to use window averages, as
    NeuroDecodeR does. A class's score is its correlation times a factor common to all classes.
    """

    citation = "Meyers 2013, Frontiers in Neuroinformatics 7:8"

    def check(self, info: Info) -> None:
        super().check(info)
        if info.n_channels * info.n_bins < 2:
            raise Unsuitable("a correlation needs more than one channel or bin")

    def gram_memory(self, size: Size) -> int:
        return 0

    def fit_stack(
        self, stack: Stack, labelings: np.ndarray, n_classes: int
    ) -> Iterator[LinearReadout]:
        labelled = Labelings(labelings, n_classes, stack.dtype)
        for fold, train in enumerate(stack.trains):
            design = Designs.of(stack)[fold]
            sums = design.transposed_times(labelled.members[:, train].T)
            # Against centred templates of unit length, the dot product ranks as correlation does.
            templates = sums - sums.mean(axis=1, keepdims=True)
            templates *= inverse_sd((templates**2).sum(axis=1, keepdims=True))
            yield unscaled_readout(
                design,
                templates.reshape(*sums.shape[:2], -1, n_classes),
                np.where(labelled.sizes(train) > 0, 0.0, -np.inf),
            )
