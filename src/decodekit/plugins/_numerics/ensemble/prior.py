"""Empirical Bayes estimates of class means whose noise has been whitened.

The differences between classes get a Gaussian prior whose covariance is a product of one factor
across classes, one across time, and a strength for each channel. A channel's estimate is the
average over all strengths, weighted by their marginal likelihood.
"""

import numpy as np
from scipy.special import softmax

from decodekit.plugins._numerics.ensemble.modes import COUPLED_MODES, mix_slow_modes, octaves

# Relative to the average channel.
STRENGTHS = 3.0 ** np.arange(-3, 4)
# Steps that fit how common each strength is, and the imagined channels spread evenly over them.
EM_STEPS = 4
PRIOR_CHANNELS = 4
# No axis has less prior variance than this share of the noise plus the average signal.
LEAST_SIGNAL = 0.015


def shrunk_means(
    means: np.ndarray, sizes: np.ndarray, turns: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The posterior of S x T x K x C means, and the share of their differences that it keeps.

    One trial's noise must have unit variance. `turns` are the classes' angles, if they have any.
    """
    n_sets, n_modes, n_classes, n_channels = means.shape

    def across_classes(matrices: np.ndarray, A: np.ndarray) -> np.ndarray:
        return matrices.astype(A.dtype)[:, None] @ A

    root_sizes = np.sqrt(sizes)[:, :, None]
    basis, harmonics = _contrast_basis(root_sizes, turns)
    contrasts = across_classes((basis * root_sizes).mT, means)

    of_mode, mode_axes = _signal_axes(contrasts, octaves(n_modes), COUPLED_MODES)
    mix_slow_modes(mode_axes.mT, contrasts)

    # Modes that hold only noise would blur the likeness of classes.
    reliability = of_mode / (1 + of_mode)
    emphasis = np.sqrt(reliability / reliability.mean(axis=1, keepdims=True)).astype(means.dtype)
    by_class = (contrasts * emphasis[:, :, None, None]).swapaxes(1, 2)
    by_class = by_class.reshape(n_sets, n_classes - 1, 1, -1)
    of_class, class_axes = _signal_axes(by_class, harmonics, n_classes)
    contrasts = across_classes(class_axes.mT, contrasts)

    prior = of_mode[:, :, None] * (of_class / of_class.mean(axis=1, keepdims=True))[:, None]
    kept = _kept_shares(contrasts.reshape(n_sets, -1, n_channels), prior.reshape(n_sets, -1))
    contrasts *= kept.reshape(contrasts.shape)

    mix_slow_modes(mode_axes, contrasts)
    posterior = across_classes(basis @ class_axes / root_sizes, contrasts)
    posterior += across_classes((sizes / sizes.sum(axis=1, keepdims=True))[:, None], means)
    return posterior, kept.mean(axis=(1, 2))


def _contrast_basis(
    root_sizes: np.ndarray, turns: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """S x K x (K - 1) contrasts with independent noise, and the harmonic that each belongs to.

    For evenly spaced angles of equal size they are sines and cosines, the slowest first.
    """
    n_classes = root_sizes.shape[1]
    outer = root_sizes * root_sizes.mT
    centring = np.eye(n_classes) - outer / (root_sizes**2).sum(axis=1, keepdims=True)
    if turns is None:
        return np.linalg.eigh(centring)[1][..., 1:], np.zeros(n_classes - 1, int)
    # The identity tells apart two classes at the same angle.
    likeness = 1e-6 * np.eye(n_classes) - np.abs(np.sin(np.pi * (turns[:, None] - turns)))
    vectors = np.linalg.eigh(centring @ (likeness * outer) @ centring)[1]
    return vectors[..., :0:-1], np.arange(n_classes - 1) // 2


def _signal_axes(
    samples: np.ndarray, bands: np.ndarray, coupled: int
) -> tuple[np.ndarray, np.ndarray]:
    """The signal's variances and principal axes in S x dimensions x alike x samples.

    The noise has unit variance, and samples along `alike` are taken to be equally strong.
    The second moment shrinks towards one variance for each band, as far as sampling error explains
    the difference. Only the first `coupled` dimensions are rotated.
    """
    n_sets, n_dimensions, alike, _ = samples.shape
    samples = samples.reshape(n_sets, n_dimensions, -1)
    count = samples.shape[2]
    same_band = bands[:, None] == bands
    variances = np.vecdot(samples, samples) / count @ (same_band / same_band.sum(axis=0))
    axes = np.ones((n_sets, 1, 1))
    if n_dimensions > 1:
        samples = samples[:, :coupled]
        size = samples.shape[1]
        second = (samples @ samples.mT).astype(float) / count
        target = variances[:, :size, None] * np.eye(size)
        lengths = np.einsum("sdn,sdn->sn", samples, samples).reshape(n_sets, alike, -1).mean(axis=1)
        error = np.maximum((lengths**2).mean(axis=1), size**2) / count
        excess = second - target
        real = 1 - error / np.maximum((excess**2).sum(axis=(1, 2)), error)
        variances[:, :size], axes = np.linalg.eigh(target + real[:, None, None] * excess)
    signal = np.maximum(variances - 1, 0)
    return signal + LEAST_SIGNAL * (1 + signal.mean(axis=1, keepdims=True)), axes


def _kept_shares(contrasts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The posterior's share of each of S x contrasts x C, given their variances S x contrasts."""
    variances = (STRENGTHS[:, None] * prior[:, None]).astype(contrasts.dtype)
    shares = variances / (1 + variances)
    cost = np.log1p(variances).sum(axis=2, keepdims=True)
    belief = evidence = softmax((shares @ contrasts**2 - cost) / 2, axis=1)
    for _ in range(EM_STEPS):
        belief = evidence * (belief.sum(axis=2, keepdims=True) + PRIOR_CHANNELS / len(STRENGTHS))
        belief /= belief.sum(axis=1, keepdims=True)
    return shares.mT @ belief
