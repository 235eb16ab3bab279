"""Guards against a held-out fit that is only luck."""

import numpy as np

N_BLOCKS = 8
STANDARD_ERRORS = 2.5  # more than the usual 2, since the estimates were the best of several


def credibility(estimates: np.ndarray, targets: np.ndarray) -> float:
    """From 0, where the estimates follow the targets no more than by chance, towards 1.

    Slow targets and slow noise leave few independent bins, so the slope of the targets on the
    estimates gets its standard error from long blocks.
    """
    edges = np.unique(np.linspace(0, len(targets), N_BLOCKS, endpoint=False).astype(int))
    products, squares = (
        np.add.reduceat((estimates * other).sum(axis=1, dtype=float), edges)
        for other in (targets, estimates)
    )
    if products.sum() <= 0:
        return 0.0
    residuals = products - squares * products.sum() / squares.sum()
    relative_variance = (residuals**2).sum() / products.sum() ** 2 * len(edges) / (len(edges) - 1)
    return max(0.0, 1 - STANDARD_ERRORS**2 * float(relative_variance))
