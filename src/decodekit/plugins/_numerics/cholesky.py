"""A blocked Cholesky solve for stacks of matrices.

Nearly all of its work is matrix products, which a low-rank downdate can share and which, unlike
SciPy's LAPACK calls, release the GIL.
"""

import numpy as np
from scipy.linalg import get_lapack_funcs

SMALL_BLOCK, LARGE_BLOCK = 32, 96


def shifted_solve(A: np.ndarray, shifts: np.ndarray, B: np.ndarray) -> np.ndarray:
    """(A + shift I)^-1 B, for a stack of positive semi-definite A with one shift each."""
    try:
        return cholesky_solve(A, A[:, :0], np.broadcast_to(shifts[:, None], A.shape[:2]), B)
    except np.linalg.LinAlgError:  # the shift was below the rounding error of A
        return spectral_solve(np.linalg.eigh(A), shifts, B)


def spectral_solve(decomposition: tuple, shifts: np.ndarray, B: np.ndarray) -> np.ndarray:
    """The same from A's eigenvalues and eigenvectors, which serve any shift."""
    values, vectors = decomposition
    rotated = vectors.swapaxes(1, 2) @ B
    return vectors @ (rotated / (values.clip(min=0) + shifts[:, None])[:, :, None])


def cholesky_solve(
    A: np.ndarray, minus: np.ndarray, diagonal: np.ndarray, B: np.ndarray
) -> np.ndarray:
    """(A - minus' minus + diag(diagonal))^-1 B, each with a leading axis over the stack.

    Raises LinAlgError unless the matrix is positive definite.
    """
    n_stacked, size, _ = A.shape
    n_minus, step = minus.shape[1], SMALL_BLOCK if size < 5 * LARGE_BLOCK else LARGE_BLOCK
    # Below the downdate's rows grows the upper factor R, without its diagonal blocks.
    rows = np.empty((n_stacked, n_minus + size, size), A.dtype)
    rows[:, :n_minus] = minus
    R, X = rows[:, n_minus:], np.empty((n_stacked, *B.shape[-2:]), A.dtype)
    X[:] = B
    blocks, inverses = [slice(first, min(first + step, size)) for first in range(0, size, step)], []
    for block in blocks:
        first, width = block.start, block.stop - block.start
        above = rows[:, : n_minus + first, first:]
        column = above[:, :, :width].swapaxes(1, 2)
        panel = column @ above
        np.subtract(A[:, block, first:], panel, out=panel)
        np.einsum("wii->wi", panel[:, :, :width])[...] += diagonal[:, block]
        inverses.append(inverse := _inverse_factors(panel[:, :, :width]))
        np.matmul(inverse, panel[:, :, width:], out=R[:, block, block.stop :])
        X[:, block] = inverse @ (X[:, block] - column[:, :, n_minus:] @ X[:, :first])
    for block, inverse in zip(blocks[::-1], inverses[::-1], strict=True):
        later = slice(block.stop, None)
        X[:, block] = inverse.swapaxes(1, 2) @ (X[:, block] - R[:, block, later] @ X[:, later])
    return X


def _inverse_factors(blocks: np.ndarray) -> np.ndarray:
    """The inverse of each block's lower Cholesky factor."""
    potrf, trtri = get_lapack_funcs(("potrf", "trtri"), (blocks,))
    inverses = blocks.copy()
    for block in inverses.swapaxes(1, 2):  # Fortran's order, so that LAPACK works in place
        if potrf(block, lower=True, overwrite_a=True)[1]:
            raise np.linalg.LinAlgError("the matrix is not positive definite")
        trtri(block, lower=True, overwrite_c=True)
    return inverses.swapaxes(1, 2)
