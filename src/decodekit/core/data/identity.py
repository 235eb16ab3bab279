"""Whether two datasets are the same."""

import pandas as pd

from decodekit.core.basics.fingerprint import digest
from decodekit.core.data.recording import Bins
from decodekit.core.data.trials import Trials
from decodekit.numerics.runs import run_starts


def fingerprint_of(trials: Trials) -> str:
    """A hash of everything in `trials` that can change a result."""
    facts = [trials.bin, trials.start, trials.kind, trials.period, bool(trials.ordered)]
    table = trials.table
    if isinstance(trials, Bins):  # the columns other than time are the same throughout a segment
        table = table.iloc[run_starts(trials.segments)]
    tables = [_table_text(table), _table_text(trials.channels)]
    parts: list = [trials.data, trials.labels, trials.onsets, facts, trials.simultaneous, *tables]
    if trials.target is not None:
        parts += [trials.target, trials.outputs, getattr(trials, "segments", None)]
    return digest(*parts)


def _table_text(table: pd.DataFrame) -> str:
    return repr([table.index.tolist(), *((name, c.tolist()) for name, c in table.items())])
