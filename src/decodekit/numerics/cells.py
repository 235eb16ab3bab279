"""A grid over the values of a continuous target."""

import numpy as np


class Cells:
    """Of rows x outputs: `count` even cells along each output, over its range or its `period`.

    An output with no more values than that gets a cell for each, centred on it.

    axes: the centres along each output.
    of_rows: each row's cell, counted through the whole grid.
    """

    def __init__(self, values: np.ndarray, count: int, period: float | None) -> None:
        self.axes, places = [], []
        for along in values.T:
            centres, place = np.unique(along, return_inverse=True)
            if len(centres) > count:
                edges = np.histogram_bin_edges(along, count, (0, period) if period else None)
                centres, place = (edges[:-1] + edges[1:]) / 2, np.digitize(along, edges[1:-1])
            self.axes.append(centres)
            places.append(place)
        self.shape = tuple(map(len, self.axes))
        self.of_rows = np.ravel_multi_index(places, self.shape)
        self.sizes = np.bincount(self.of_rows, minlength=np.prod(self.shape))

    @property
    def centres(self) -> np.ndarray:
        """Cells x outputs."""
        return np.reshape(np.meshgrid(*self.axes, indexing="ij"), (len(self.axes), -1)).T
