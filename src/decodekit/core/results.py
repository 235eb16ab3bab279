"""A run's tables, in memory and on disk."""

import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from decodekit.core.spreadsheet import column_types, read_csv, write_csv
from decodekit.core.storage import write_text
from decodekit.errors import DecodekitError

FORMAT_VERSION = 1
ALL_DATASETS = "all"  # stands for the dataset in results across recordings
NAME_COLUMNS = ("analysis", "dataset", "selector", "denoiser", "decoder")
STATISTICS = ("mean", "sd", "chance", "p", "p_corrected", "ci_low", "ci_high")


@dataclass(eq=False, repr=False)
class Results:
    """summary: one row per result. scores: per fold. predictions: per trial, out of fold.
    tables: further tables by name. record: the content of `run.json`."""

    summary: pd.DataFrame
    scores: pd.DataFrame
    predictions: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    record: dict[str, Any]
    folder: Path | None = None

    @property
    def skipped(self) -> pd.DataFrame:
        """The rows that could not work, and why."""
        return pd.DataFrame(self.record["skipped"], columns=["row", "reason"])

    @property
    def notes(self) -> list[str]:
        """What to know about the data and the folds."""
        return list(dict.fromkeys(note for d in self.record["datasets"] for note in d["notes"]))

    def write(self, folder: Path) -> None:
        """Write the tables, then `run.json`, which lists them."""
        (folder / "tables").mkdir(parents=True, exist_ok=True)
        files = {"summary": self.summary, "scores": self.scores, "predictions": self.predictions}
        files |= {f"tables/{name}": table for name, table in self.tables.items()}
        for name, table in files.items():
            write_csv(folder / f"{name}.csv", table)
        columns = {name: column_types(table) for name, table in files.items()}
        self.record = {"format_version": FORMAT_VERSION} | self.record | {"columns": columns}
        write_text(folder / "run.json", json.dumps(self.record, indent=1, ensure_ascii=False))
        self.folder = folder

    @classmethod
    def read(cls, folder: str | PathLike) -> Self:
        folder = Path(folder)
        record = read_versioned(folder / "run.json", FORMAT_VERSION, "results")
        files = {
            name: read_csv(folder / f"{name}.csv", types)
            for name, types in record["columns"].items()
        }
        main = [files.pop(name) for name in ("summary", "scores", "predictions")]
        tables = {name.removeprefix("tables/"): table for name, table in files.items()}
        return cls(*main, tables, record, folder)  # type: ignore[call-arg]


def read_versioned(path: Path, newest: int, what: str) -> dict[str, Any]:
    """A JSON file of ours, unless a later release wrote it."""
    if not path.is_file():
        raise DecodekitError(f"{path.parent} holds no {what}: there is no {path.name}")
    try:
        content = json.loads(path.read_bytes())
        is_newer = content["format_version"] > newest
    except (ValueError, KeyError, TypeError) as error:
        raise DecodekitError(f"{path} is damaged: {error!r}") from error
    if is_newer:
        raise DecodekitError(
            f"{path} has format version {content['format_version']}, and this decodekit reads up "
            f"to {newest}; upgrade decodekit"
        )
    return content
