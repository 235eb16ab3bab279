"""The names that core gives to tables, which a plugin's own table may happen to share."""

import re
from collections import defaultdict

import pandas as pd

# Each with the columns by which it is known.
OF_A_RUN = {
    "comparisons": {"differs_in", "against", "difference"},
    "group": {"metric", "mean", "sem", "n"},
    "responses": {"channel", "label", "time", "response"},
    "sessions": {"mean_in", "subject"},
    "subject_comparisons": {"differs_in", "against", "difference"},
    "subject_group": {"metric", "mean", "sem", "n"},
    "subjects": {"subject", "metric", "mean"},
    "tuning_curves": {"channel", "x_output", "x", "response"},
}
OF_A_ROW = {
    "channels": {"rank", "channel", "fold"},
    "confusion": {"label", "predicted", "count"},
    "evidence": {"trial", "class", "score"},
    "history": {"stage", "epoch", "series", "value"},
    "latency": {"onset", "time_to_peak", "peak"},
    "patterns": {"label", "channel", "time", "pattern"},
    "posterior": {"time", "output", "value", "probability"},
    "tuning": {"parameter", "value", "fold"},
    "weights": {"label", "channel", "time", "weight"},
}


def is_cores(name: str, table: pd.DataFrame) -> bool:
    columns = (OF_A_RUN | OF_A_ROW).get(name)
    return columns is not None and columns <= set(table.columns)


def by_name(found: list[tuple[str, str, pd.DataFrame]]) -> dict[str, list[pd.DataFrame]]:
    """Gather rows' tables, each given with its analysis's label and its name.

    One that would mix with a table of core's gets that label before its name. So does one whose
    name differs from another only in case, since some disks cannot tell their files apart.
    """
    taken = {*OF_A_RUN, *(name for _, name, table in found if is_cores(name, table))}
    spelling = {name: name for name in taken}
    gathered = defaultdict(list)
    for label, name, table in found:
        is_foreign = name in taken and not (name in OF_A_ROW and is_cores(name, table))
        while is_foreign or spelling.setdefault(name.lower(), name) != name:
            name, is_foreign = re.sub(r"\W+", "_", label)[:40] + f"_{name}", False
        gathered[name].append(table)
    return gathered
