"""Kernel functions of standardised trials, with one width for each window of a stack."""

from dataclasses import dataclass

import numpy as np

from decodekit.plugins._numerics.design import Design, transposed


@dataclass(frozen=True)
class Kernel:
    """A linear, polynomial or Gaussian kernel."""

    shape: str
    gamma: np.ndarray  # W
    degree: int

    @classmethod
    def fitted(cls, design: Design, shape: str, gamma: float | str, degree: int) -> "Kernel":
        """`gamma` is a number, `scale` or `mean_distance`."""
        if gamma == "scale":
            squared_width = np.count_nonzero(design.inverse_sd, axis=1).astype(float)
        elif gamma == "mean_distance":
            squares, m = _diagonal(design.kernel), len(design.train)
            distances = np.sqrt(_squared_distances(design.kernel, squares, squares))
            squared_width = (distances.sum(axis=(1, 2), dtype=float) / max(m * (m - 1), 1)) ** 2
        else:
            squared_width = np.full(len(design.mean), 1 / float(gamma))
        return cls(shape, 1 / np.where(squared_width > 0, squared_width, 1), degree)

    def __call__(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        """W x a x d and W x b x d to W x a x b."""
        return self._from(A @ transposed(B), np.vecdot(A, A), np.vecdot(B, B))

    def of_products(self, products: np.ndarray) -> np.ndarray:
        """The kernel matrices of trials, given their dot products with each other."""
        return self._from(products, _diagonal(products), _diagonal(products))

    def _from(self, products: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        gamma = self.gamma.astype(products.dtype)[:, None, None]
        if self.shape == "polynomial":
            return (1 + gamma * products) ** self.degree
        if self.shape == "gaussian":
            return np.exp(-gamma * _squared_distances(products, rows, columns))
        return products


def _diagonal(products: np.ndarray) -> np.ndarray:
    return np.einsum("wmm->wm", products)


def _squared_distances(products: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return (rows[:, :, None] + columns[:, None] - 2 * products).clip(min=0)
