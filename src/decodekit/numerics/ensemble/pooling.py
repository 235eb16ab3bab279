"""Combines several models' log likelihoods into calibrated class probabilities."""

import numpy as np

# Real noise has heavier tails than any of the models: beyond this many nats behind the best class,
# evidence grows only as its logarithm.
CREDIBLE_EVIDENCE = 10.0
MOST_STEPS = 50
TOLERANCE = 1e-6


def tempered(log_likelihoods: np.ndarray) -> np.ndarray:
    """... x K, relative to the best class, with extreme evidence discounted."""
    behind = log_likelihoods.max(axis=-1, keepdims=True) - log_likelihoods
    return -CREDIBLE_EVIDENCE * np.log1p(behind / CREDIBLE_EVIDENCE)


def log_class_prior(sizes: np.ndarray) -> np.ndarray:
    """Log class frequencies, shrunk to equal as far as chance explains their differences.

    Otherwise, on weak signals, cross-validation would score below chance: the class of a trial
    that is left out is a little rarer among the training trials.
    """
    excess = sizes - sizes.mean()
    by_chance = (len(sizes) - 1) * sizes.mean()
    real = 1 - by_chance / max(excess @ excess, by_chance)
    return np.log((sizes.mean() + real * excess) / sizes.sum())


def pool_weights(evidence: np.ndarray, codes: np.ndarray, log_prior: np.ndarray) -> np.ndarray:
    """The positive weights for models x n x K held-out `evidence` that best predict `codes`.

    Each weight has a gamma prior that peaks at 1 / models, so few trials give a plain average. The
    loss is convex, and minimised by Newton's method.
    """
    n_models, n_trials, _ = evidence.shape
    evidence = np.ascontiguousarray(evidence.mT)  # sums over classes are then sums of long rows
    flat = evidence.reshape(n_models, -1)
    slope = n_models - evidence[:, codes, np.arange(n_trials)].sum(axis=1)

    def loss_and_probabilities(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = (weights @ flat).reshape(evidence.shape[1:]) + log_prior[:, None]
        best = scores.max(axis=0)
        odds = np.exp(scores - best)
        total = odds.sum(axis=0)
        return (best + np.log(total)).sum() + slope @ weights - np.log(weights).sum(), odds / total

    weights = np.full(n_models, 1 / n_models)
    loss, probabilities = loss_and_probabilities(weights)
    for _ in range(MOST_STEPS):
        weighted = evidence * probabilities
        expected = weighted.sum(axis=1)
        gradient = expected.sum(axis=1) + slope - 1 / weights
        hessian = weighted.reshape(flat.shape) @ flat.T - expected @ expected.T
        step = np.linalg.solve(hessian + np.diag(weights**-2), gradient)
        if gradient @ step < TOLERANCE:
            break
        step /= max(1, (step / weights).max() / 0.9)  # stay positive
        while (attempt := loss_and_probabilities(weights - step))[0] > loss:
            step /= 2
        weights = weights - step
        loss, probabilities = attempt
    return weights
