"""Class-average responses: a description of the data, used in no fit."""

import numpy as np
import pandas as pd

from decodekit.core.basics.chunks import trial_chunks
from decodekit.core.basics.frames import long_table
from decodekit.core.data.view import as_float
from decodekit.core.evaluation.study import Study


def class_responses(study: Study) -> pd.DataFrame:
    """Over time, the mean of all channels, and the channel whose classes differ most."""
    data, classes, codes = study.trials.data, study.target.classes, study.target.encoded
    weights = (codes == np.arange(len(classes))[:, None]) / np.bincount(codes)[:, None]
    sums = 0
    for chunk in trial_chunks(data):
        X = as_float(data[chunk])
        sums += weights[:, chunk].astype(X.dtype) @ X.reshape(len(X), -1)
    means = np.reshape(sums, (len(classes), *data.shape[1:]))
    example = int(means.var(axis=0).sum(axis=1).argmax())
    channels = {"channel": ["mean", str(study.trials.channels.index[example])]}
    values = np.stack([means.mean(axis=1), means[:, example]]).astype(float)
    centres = study.trials.times + (study.trials.bin or 0) / 2
    return long_table([channels, {"label": classes}, {"time": centres}], {"response": values})
