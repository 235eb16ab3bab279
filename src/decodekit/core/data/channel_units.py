"""Levels channels that are in different units, for stages that add or compare channels."""

import numpy as np
import pandas as pd

from decodekit.numerics.classes import codes_of

# MNE's channel types. Other values of the column `type`, such as cell types, say nothing of units.
SENSOR_TYPES = (
    *("mag", "grad", "ref_meg", "eeg", "csd", "seeg", "ecog", "dbs", "hbo", "hbr"),
    *("fnirs_cw_amplitude", "fnirs_fd_ac_amplitude", "fnirs_fd_phase", "fnirs_od"),
    *("eog", "ecg", "emg", "resp", "bio", "gsr", "temperature", "eyegaze", "pupil", "stim", "misc"),
)
# A gap this wide between the channels' sorted SDs is taken for a change of unit too.
UNIT_GAP = 1000.0
TRIALS_READ = 64


def unit_gains(X: np.ndarray, channels: pd.DataFrame | None) -> np.ndarray | None:
    """A factor for each channel (channels x 1) that brings every unit's median SD to 1.

    None if all channels share a unit. Within a unit, louder channels stay louder.
    """
    sample = X[:: -(-len(X) // TRIALS_READ)]
    shifted = np.subtract(sample, sample[:1, :, :1], dtype=float)
    shifted -= np.einsum("nct->c", shifted)[:, None] / (len(sample) * X.shape[2])
    sd = np.sqrt(np.einsum("nct,nct->c", shifted, shifted) / (len(sample) * X.shape[2]))
    units = _by_type(channels)
    if units is None:
        units = _by_size(sd)
    live = [sd[(units == unit) & (sd > 0)] for unit in range(units.max() + 1)]
    if len(live) < 2:
        return None
    return np.array([1 / np.median(sds) if len(sds) else 1.0 for sds in live])[units, None]


def levelled(X: np.ndarray, gains: np.ndarray | None) -> np.ndarray:
    return X if gains is None else X * gains.astype(X.dtype)


def _by_type(channels: pd.DataFrame | None) -> np.ndarray | None:
    if channels is None or "type" not in channels:
        return None
    types = channels["type"].astype(str).str.lower()
    return codes_of(types.to_numpy(str)) if types.isin(SENSOR_TYPES).all() else None


def _by_size(sd: np.ndarray) -> np.ndarray:
    ordered = np.sort(sd[sd > 0])
    return np.searchsorted(ordered[1:][ordered[1:] > UNIT_GAP * ordered[:-1]], sd, "right")
