"""CSV files that a spreadsheet shows as text, and that read back exactly."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from decodekit.errors import DecodekitError, listing

# A spreadsheet would run these as formulas. A leading apostrophe stops it, and reading removes it.
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r", "'")
TEXT = "text"


def column_types(table: pd.DataFrame) -> dict[str, str]:
    return {
        str(name): str(dtype) if dtype.kind in "biuf" else TEXT
        for name, dtype in table.dtypes.items()
    }


def write_csv(target: Path | TextIO, table: pd.DataFrame) -> None:
    texts = [name for name, kind in column_types(table).items() if kind == TEXT]
    guarded = table.assign(**{name: _mapped(table[name], _guarded) for name in texts})
    # Python quotes a carriage return only where it also ends the lines.
    values = (value for name in texts for value in guarded[name].unique())
    quoting: Any = csv.QUOTE_NONNUMERIC if any("\r" in str(v) for v in values) else None
    guarded.rename(columns=_guarded).to_csv(
        target, index=False, lineterminator="\n", quoting=quoting
    )


def read_csv(path: Path, types: dict[str, str]) -> pd.DataFrame:
    """The columns in `types`, found by their names wherever they stand."""
    if not types:
        return pd.DataFrame()
    # Floats are read as text: pandas' own parser can be off in the last digit.
    floats = {name: kind for name, kind in types.items() if kind.startswith("float")}
    dtypes = {name: str if kind == TEXT or name in floats else kind for name, kind in types.items()}
    try:
        options: dict[str, Any] = {"lineterminator": _line_end(path), "keep_default_na": False}
        header = pd.read_csv(path, header=None, nrows=1, dtype=str, **options).iloc[0].tolist()
        header = [_unguarded(name) for name in header]
        if odd := [name for name in types if header.count(name) != 1]:
            raise ValueError(f"it needs exactly one column for each of: {listing(odd)}")
        names = [name if name in types else place for place, name in enumerate(header)]
        table = pd.read_csv(path, header=0, names=names, dtype=dtypes, na_values=[""], **options)
        if not isinstance(table.index, pd.RangeIndex):  # pandas took the surplus for an index
            raise ValueError("its rows have more cells than its header")
        table = table[list(types)].set_axis(list(types), axis=1).astype(floats)
    except (FileNotFoundError, ValueError) as error:
        raise DecodekitError(f"{path} is missing or was changed: {error}") from error
    texts = [name for name, kind in types.items() if kind == TEXT]
    return table.assign(**{name: _mapped(table[name], _unguarded) for name in texts})


def _line_end(path: Path) -> str | None:
    """A line feed if the file's lines end in that alone, so that a carriage return is text."""
    with path.open("rb") as file:
        return None if b"\r" in file.readline() else "\n"


def _unguarded(text: str) -> str:
    return text.removeprefix("'")


def _guarded(value: object) -> str:
    text = str(value)
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_START) or not text else text


def _mapped(column: pd.Series, change: Callable[[str], str]) -> pd.Series:
    """`change` applied once to each distinct value."""
    changed = {value: new for value in column.dropna().unique() if (new := change(value)) != value}
    return column.replace(changed) if changed else column
