from collections.abc import Iterator

import pandas as pd

from decodekit import Results


def by_analysis(results: Results, name: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each analysis's label, and its lines of a table, if the results have that."""
    if name in results.tables:
        yield from results.tables[name].groupby("analysis", sort=False)
