"""Class-average responses: a description of the data, used in no fit."""

import numpy as np
import pandas as pd

from decodekit.core.frames import long_table
from decodekit.core.study import Study
from decodekit.core.trials import trial_chunks
from decodekit.core.view import as_float


def class_responses(study: Study) -> pd.DataFrame:
    """Over time, the mean of all channels, and the channel whose classes differ most."""
    data, classes = study.trials.data, study.classes
    weights = (study.codes == np.arange(len(classes))[:, None]) / np.bincount(study.codes)[:, None]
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
