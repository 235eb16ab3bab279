"""Mean responses along a continuous target: a description of the data, used in no fit."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from decodekit.core.basics.chunks import trial_chunks
from decodekit.core.data.view import as_float
from decodekit.core.evaluation.study import Study
from decodekit.numerics.cells import Cells

MOST_CHANNELS = 12
MOST_CELLS = {1: 24, 2: 12}  # along each output, by their number
ROWS_PER_CELL, FEWEST_ROWS = 10, 3


def tuning_curves(study: Study) -> pd.DataFrame:
    """Of the best tuned channels, over the first two outputs that vary: `x` and perhaps `y`."""
    target, data = study.target, study.trials.data
    rows, known = target.rows, target.encoded[target.rows]
    outputs = np.flatnonzero(np.ptp(known, axis=0))[:2]
    count = int(
        np.clip((len(rows) / ROWS_PER_CELL) ** (1 / len(outputs)), 2, MOST_CELLS[len(outputs)])
    )
    cells = Cells(known[:, outputs], count, target.period)
    sizes = cells.sizes
    members = csr_array((np.ones(len(rows)), (rows, cells.of_rows)), (len(data), len(sizes)))

    sums, squares = np.zeros((len(sizes), data.shape[1])), np.zeros(data.shape[1])
    for chunk in trial_chunks(data, 2**20):
        responses = as_float(data[chunk]).mean(axis=2, dtype=float)
        sums += members[chunk].T @ responses
        squares += members[chunk].sum(axis=1) @ responses**2
    means, overall = sums / sizes.clip(min=1)[:, None], sums.sum(axis=0) / len(rows)
    variance = squares - len(rows) * overall**2
    explained = sizes @ (means - overall) ** 2 / np.where(variance > 0, variance, np.inf)
    best = np.argsort(-explained, kind="stable")[:MOST_CHANNELS]
    means[sizes < FEWEST_ROWS] = np.nan

    columns = {"channel": study.trials.channels.index[best].astype(str).repeat(len(sizes))}
    for axis, output, centres in zip("xy", outputs, cells.centres.T, strict=False):
        columns |= {f"{axis}_output": target.outputs[output], axis: np.tile(centres, len(best))}
    return pd.DataFrame(columns | {"response": means[:, best].T.ravel()})
