"""What the read-out and the recurrent networks learn to give besides the target.

Units are tuned to much besides the target itself. Reading that out too gives a later nonlinear
stage the means to correct the estimate, and gives a network more to learn from in each bin.
"""

import numpy as np

from decodekit.plugins._numerics.tracking.states import cluster
from decodekit.plugins._numerics.tracking.training import Training

CONTEXT_LAGS = (-2, 2, 5)  # in the target's time scales
LANDMARKS, LANDMARK_WIDTH, LANDMARK_MODES = 64, 0.25, 12


def target_in_context(training: Training, rng: np.random.Generator) -> np.ndarray:
    """The target, its past and future, its speed, and smooth bumps over the states."""
    context = [training.shifted(lag * training.time_scale) for lag in CONTEXT_LAGS]
    change = training.change(training.time_scale) / 2
    coordinates = np.hstack([training.targets, change])
    landmarks = cluster(coordinates, LANDMARKS, rng)
    bumps = landmarks.memberships(coordinates, LANDMARK_WIDTH * training.n_dims / landmarks.spread)
    bumps -= bumps.mean(axis=0)
    modes = bumps @ np.linalg.eigh(bumps.T @ bumps)[1][:, -LANDMARK_MODES:]
    modes /= modes[:, -1].std() or 1
    speed = np.linalg.norm(change, axis=1, keepdims=True)
    return np.hstack([training.targets, *context, change, speed - speed.mean(), modes])
