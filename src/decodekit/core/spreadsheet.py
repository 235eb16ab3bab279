"""CSV files that a spreadsheet shows as text, and that read back exactly."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from decodekit.core.storage import replacing
from decodekit.errors import DecodekitError

# A spreadsheet would run these as formulas. A leading apostrophe stops it, and reading removes it.
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r", "'")
TEXT = "text"


def column_types(table: pd.DataFrame) -> dict[str, str]:
    return {
        str(name): str(dtype) if dtype.kind in "biuf" else TEXT
        for name, dtype in table.dtypes.items()
    }


def csv_text(table: pd.DataFrame) -> str:
    return _safe(table).to_csv(index=False, lineterminator="\n")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    with replacing(path) as temporary:
        _safe(table).to_csv(temporary, index=False)


def read_csv(path: Path, types: dict[str, str]) -> pd.DataFrame:
    if not types:
        return pd.DataFrame()
    # Floats are read as text: pandas' own parser can be off in the last digit.
    floats = {name: kind for name, kind in types.items() if kind.startswith("float")}
    try:
        table = pd.read_csv(
            path,
            header=0,
            names=list(types),
            dtype={
                name: str if kind == TEXT or name in floats else kind
                for name, kind in types.items()
            },
            keep_default_na=False,
            na_values=[""],
        ).astype(floats)
    except (FileNotFoundError, ValueError) as error:
        raise DecodekitError(f"{path} is missing or was changed: {error}") from error
    texts = [name for name, kind in types.items() if kind == TEXT]
    return table.assign(
        **{name: _mapped(table[name], lambda t: t.removeprefix("'")) for name in texts}
    )


def _safe(table: pd.DataFrame) -> pd.DataFrame:
    texts = [name for name, kind in column_types(table).items() if kind == TEXT]
    guarded = table.assign(**{name: _mapped(table[name], _guarded) for name in texts})
    return guarded.rename(columns=_guarded)


def _guarded(value: object) -> str:
    text = str(value)
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_START) or not text else text


def _mapped(column: pd.Series, change: Callable[[str], str]) -> pd.Series:
    """`change` applied once to each distinct value."""
    changed = {value: new for value in column.dropna().unique() if (new := change(value)) != value}
    return column.replace(changed) if changed else column
