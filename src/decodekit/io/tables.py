"""Reads a CSV table as spreadsheets and people save one."""

import csv
import re
from collections import Counter
from io import StringIO
from pathlib import Path
from unicodedata import normalize

import pandas as pd

from decodekit.errors import DecodekitError
from decodekit.io.files import reading

Row = tuple[int, list[str]]  # the line's number, and its cells
DELIMITERS = ",;\t|"
MISSING = {"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none"}  # noqa: RUF001
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?inf", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SPACED = re.compile(r"[-+]?\d{1,3}( \d{3})+([.,]\d+)?")


def read_csv(path: Path) -> pd.DataFrame:
    """The table below any title, indexed by line number. Columns of numbers become numeric.

    Commas, semicolons, tabs or bars may separate cells, and numbers may have decimal commas.
    """
    with reading(path, "a CSV table in UTF-8", csv.Error, UnicodeError):
        text = path.read_text("utf-8-sig")
        rows = max((_rows(text, delimiter) for delimiter in DELIMITERS), key=_regularity)
    if len(rows) < 2:
        raise DecodekitError(f"{path} needs a header and at least one row")
    try:
        return _table(rows)
    except DecodekitError as error:
        raise DecodekitError(f"{path}, {error}") from None


def _table(rows: list[Row]) -> pd.DataFrame:
    widths = [sum(map(bool, cells)) for _, cells in rows]
    # A title has one cell, unless it is the header of a table's only named column.
    first = next(
        i
        for i, (_, cells) in enumerate(rows)
        if widths[i] > 1 or max(widths) == 1 or (len(cells) == 2 and not cells[0])
    )
    line, header = rows[first]
    body = {number: cells for number, cells in rows[first + 1 :] if cells != header}
    header = [header[0] or "row", *header[1:]]  # pandas and R leave their index unnamed
    names = {position: name for position, name in enumerate(header) if name}
    if len(set(names.values())) < len(names) or any(map(_NUMBER.fullmatch, header)) or not body:
        raise DecodekitError(
            f"line {line}: expected a header of distinct names, then rows; "
            f"found {', '.join(header)}"
        )
    for number, row in body.items():
        if unnamed := [cell for position, cell in enumerate(row) if cell and position not in names]:
            raise DecodekitError(f"line {number}: {unnamed[0]!r} is under no name of line {line}")
    cells = pd.DataFrame(body.values(), index=list(body), dtype=object)
    cells = cells.reindex(columns=list(names)).fillna("").astype(object)
    commas = any(map(_is_decimal_comma, cells.to_numpy().flat))
    return pd.DataFrame({name: _typed(cells[i], name, commas) for i, name in names.items()})


def _rows(text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    return [(n, cells) for n, cells in rows if any(cells) and not _is_remark(cells)]


def _is_remark(cells: list[str]) -> bool:
    return cells[0].startswith(("# ", "sep=", "```"))


def _regularity(rows: list[Row]) -> tuple[int, int]:
    """How many rows share one width of two cells or more, and that width."""
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _typed(cells: pd.Series, name: str, decimal_commas: bool) -> pd.Series:
    """Numbers if the column is meant to hold them; otherwise text, with empty cells missing."""
    present = cells[~cells.str.lower().isin(MISSING)].map(_tidied).astype(object)
    numeric = present.map(_NUMBER.fullmatch).notna()
    # A stray word among measurements is a mistake; among whole numbers it may be a layer "2/3".
    if numeric.mean() > 0.5 and present[numeric].str.contains("[.,]").any():
        _refuse(present[~numeric], name, "is not a number")
    if not numeric.all() or present.str.match(r"0\d+$").any():
        return cells.mask(cells == "")
    grouped = present[present.map(_GROUPED.fullmatch).notna()]
    doubtful = grouped[grouped.str.contains("." if decimal_commas else ",", regex=False)]
    _refuse(doubtful, name, "could have decimals or thousands; write numbers as 1234.5")
    return pd.to_numeric(present.str.replace(",", ".")).reindex(cells.index)


def _tidied(cell: str) -> str:
    cell = normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    return cell.replace(" ", "") if _SPACED.fullmatch(cell) else cell


def _is_decimal_comma(cell: str) -> bool:
    return "," in cell and bool(_NUMBER.fullmatch(cell)) and not _GROUPED.fullmatch(cell)


def _refuse(cells: pd.Series, name: str, fault: str) -> None:
    if len(cells):
        raise DecodekitError(f"line {cells.index[0]}: {name} {cells.iloc[0]!r} {fault}")
