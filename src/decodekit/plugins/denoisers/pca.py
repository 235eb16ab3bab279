from dataclasses import replace
from typing import Any, Self

import pandas as pd
from pydantic import PositiveInt
from scipy.linalg import eigh, svd

from decodekit import Denoiser, Info, Size, plugin
from decodekit.plugins._numerics.arrays import over_time


@plugin
class Pca(Denoiser):
    """Replaces the channels by their leading principal components, the same in every bin.

    Channel types in different units, such as MEG and EEG, are first brought to one size.

    n_components: how many to keep, at most as many as there are channels.
    """

    n_components: PositiveInt = 15

    uses_labels = False
    pointwise = True

    def memory(self, size: Size) -> int:
        shorter = min(size.trials * size.bins, size.channels)
        is_wide = shorter < size.channels
        return 2 * size.bytes + 8 * (4 * shorter * size.channels + 2 * shorter**2 * is_wide)

    def fitted_memory(self, size: Size) -> int:
        return 8 * min(self.n_components, size.channels) * size.channels

    def fit(self, X: Any, y: Any = None, info: Any = None) -> Self:
        n_channels = X.shape[1]
        self.mean_ = (over_time(X).mean(axis=0, dtype=float) / X.shape[2]).astype(X.dtype)
        samples = X.swapaxes(1, 2).reshape(-1, n_channels) - self.mean_
        if (gains := info.unit_gains(X)) is not None:
            samples *= gains[:, 0].astype(X.dtype)
        kept = min(self.n_components, n_channels)
        if kept <= len(samples) < n_channels:
            components = svd(samples.astype(float), full_matrices=False)[2][:kept]
        else:
            scatter = (samples.T @ samples).astype(float)
            components = eigh(scatter, subset_by_index=(n_channels - kept, n_channels - 1))[1].T[
                ::-1
            ]
        flip = components[range(kept), abs(components).argmax(axis=1)] < 0
        self.components_ = components * (1 - 2 * flip)[:, None]
        if gains is not None:
            self.components_ *= gains[:, 0]
        return self

    def transform(self, X: Any) -> Any:
        return self.components_.astype(X.dtype) @ (X - self.mean_[:, None])

    def output_info(self, info: Info) -> Info:
        names = [f"PC{i + 1}" for i in range(min(self.n_components, info.n_channels))]
        return replace(super().output_info(info), channels=pd.DataFrame(index=names))
