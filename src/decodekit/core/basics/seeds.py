"""Independent random streams from the spec's one seed."""

from enum import IntEnum

import numpy as np


class Purpose(IntEnum):
    """Keeps apart the streams of one seed, repeat and fold. Changing a number changes results."""

    STAGE = 1
    PERMUTATIONS = 2
    CALIBRATION = 3
    BALANCE = 4
    PAIRING = 5
    PER_CLASS = 6
    CLASS_SHARES = 7
    CHANCE = 8
    TURNING = 9
    RENAMING = 10


def derived_seed(*parts: int) -> int:
    return int(np.random.SeedSequence(list(map(int, parts))).generate_state(1)[0] >> 1)
