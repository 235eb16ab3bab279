"""Combines several models' log likelihoods into calibrated class probabilities."""

import numpy as np
from scipy.special import log_softmax, softmax

# Real noise has heavier tails than any of the models: beyond this many nats behind the best class,
# evidence grows only as its logarithm.
CREDIBLE_EVIDENCE = 10.0
# Factors on the pooled evidence. A priori, zero is as likely as all the others together.
FACTORS = np.linspace(0, 1.5, 13)
FACTOR_ODDS = np.where(FACTORS == 0, len(FACTORS) - 1, 1)
MOST_STEPS = 50
TOLERANCE = 1e-6


def tempered(log_likelihoods: np.ndarray) -> np.ndarray:
    """... x K, relative to the best class, with extreme evidence discounted."""
    behind = log_likelihoods.max(axis=-1, keepdims=True) - log_likelihoods
    return -CREDIBLE_EVIDENCE * np.log1p(behind / CREDIBLE_EVIDENCE)


def hedged(scores: np.ndarray, n_trials: int) -> np.ndarray:
    """Log probabilities of n x K scores, no surer than so many training trials can warrant."""
    guess = 1 / (n_trials + 2)
    return np.logaddexp(
        np.log1p(-guess) + log_softmax(scores, axis=1), np.log(guess / scores.shape[1])
    )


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
    """A positive weight for each model, from models x n x K `evidence` on held-out trials."""
    evidence = np.ascontiguousarray(evidence.mT)  # sums over classes are then sums of long rows
    weights = _best_weights(evidence, codes, log_prior)
    return weights * _credibility(np.tensordot(weights, evidence, 1), codes, log_prior)


def _credibility(evidence: np.ndarray, codes: np.ndarray, log_prior: np.ndarray) -> float:
    """The posterior mean of a factor on K x n evidence, which may well be zero a priori.

    With few trials the best weights mistake luck for signal.
    """
    scores = log_softmax(FACTORS[:, None, None] * evidence + log_prior[:, None], axis=1)
    likelihoods = scores[:, codes, np.arange(len(codes))].sum(axis=1)
    # Halved: two trials that resemble each other by luck count twice, once as each is held out.
    return FACTORS @ softmax(likelihoods / 2 + np.log(FACTOR_ODDS))


def _best_weights(evidence: np.ndarray, codes: np.ndarray, log_prior: np.ndarray) -> np.ndarray:
    """The weights for models x K x n `evidence` that best predict `codes`.

    Each weight has a gamma prior that peaks at 1 / models, so few trials give a plain average. The
    loss is convex, and minimised by Newton's method.
    """
    n_models, _, n_trials = evidence.shape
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
