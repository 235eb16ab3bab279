"""A run's tables, in memory and on disk."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from decodekit.core.basics.spreadsheet import column_types, read_csv, write_csv
from decodekit.core.results.metric_facts import MetricFacts
from decodekit.core.results.migration import upgraded
from decodekit.core.results.notes import notes_of
from decodekit.core.results.own_files import RECORD, REPORT, OwnFiles
from decodekit.core.results.tables import is_cores
from decodekit.errors import DecodekitError

FORMAT_VERSION = 2
ALL_DATASETS = "all"  # stands for the dataset in results across recordings
NAME_COLUMNS = ("analysis", "dataset", "selector", "denoiser", "decoder")
STATISTICS = ("mean", "sd", "chance", "null_mean", "p", "p_corrected", "ci_low", "ci_high")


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
        """What to know about the data and the folds, starting with unasked-for exclusions."""
        return notes_of(self.record)

    def of(self, *analyses: str) -> Self:
        """Only the lines of the analyses with these labels, and the columns that they fill."""

        def lines(table: pd.DataFrame) -> pd.DataFrame:
            is_own = table.get("analysis", pd.Series(index=table.index)).isin(analyses)
            if is_own.all():
                return table.copy(deep=False)
            own = table[is_own].reset_index(drop=True)
            is_foreign = own.isna().all() & table.notna().any() & ~own.columns.isin(STATISTICS)
            return own.loc[:, ~is_foreign] if len(own) else own

        tables = {name: own for name, table in self.tables.items() if len(own := lines(table))}
        main = {name: lines(vars(self)[name]) for name in ("summary", "scores", "predictions")}
        return replace(self, **main, tables=tables)

    def cores_table(self, name: str) -> pd.DataFrame | None:
        """The table of this name, unless there is none or it is a plugin's namesake."""
        table = self.tables.get(name)
        return table if table is not None and is_cores(name, table) else None

    def metric(self, analysis: str, name: str) -> MetricFacts:
        known = {facts["name"]: facts for facts in self.record["metrics"][analysis]["facts"]}
        return MetricFacts(**known.get(name, {"name": name}))

    def primary_metric(self, analysis: str) -> str | None:
        """That of the headline; None if the analysis is not scored by the spec's metrics."""
        return next(iter(self.record["metrics"][analysis]["shown"]), None)

    def merits(self, analysis: str, metric: str, lines: pd.DataFrame) -> pd.Series:
        """The greater, the better; of a two-sided analysis, the farther from chance."""
        if self.record["metrics"][analysis].get("two_sided"):
            return (lines["mean"] - lines["chance"]).abs()
        return self.metric(analysis, metric).sign * lines["mean"]

    def of_sessions(self, analysis: str) -> pd.DataFrame:
        """The summary's lines behind the means of `at_a_glance`.

        Each has its mean's `dataset`, and a number for its `session`.
        """
        summary, members = self.summary, self.cores_table("sessions")
        if members is None or not (is_own := members["analysis"] == analysis).any():
            return summary[:0].assign(session=0)
        keys = [name for name in self.naming(members) if members.loc[is_own, name].notna().any()]
        members = members.loc[is_own, [*keys, "mean_in"]].rename_axis("session").reset_index()
        lines = summary.merge(members, on=keys)
        return lines.drop(columns="mean_in").assign(dataset=lines["mean_in"])

    def naming(self, table: pd.DataFrame) -> list[str]:
        """The columns of `table` that say which row of the spec a line belongs to."""
        return [name for name in (*NAME_COLUMNS, *self.record["each"]) if name in table]

    def varying(self, table: pd.DataFrame, without: Sequence[str] = ()) -> list[str]:
        """The naming columns that tell this table's rows apart."""
        names = [name for name in self.naming(table) if name not in without]
        return [name for name in names if table[name].nunique(dropna=False) > 1]

    def at_a_glance(self, analysis: str) -> pd.DataFrame:
        """An analysis's summary; of several sessions, their means in the same form."""
        summary, group = self.summary, self.cores_table("group")
        if group is None or not (group["analysis"] == analysis).any():
            return summary[summary["analysis"] == analysis]
        group = group[group["analysis"] == analysis]
        controls = summary.loc[summary["uses_test_labels"], self.naming(group)].drop(
            columns="dataset"
        )
        keys = [name for name in controls if not name.startswith("dataset.")]
        is_control = group[keys].merge(controls[keys].drop_duplicates(), "left", indicator=True)[
            "_merge"
        ]
        group = group.assign(uses_test_labels=(is_control == "both").to_numpy())
        averaged = set(group["dataset"])
        lone = [
            one["dataset"]
            for one in self.record["datasets"]
            if one.get("sessions", ALL_DATASETS) not in averaged
        ]
        own = summary[(summary["analysis"] == analysis) & summary["dataset"].isin(lone)]
        return pd.concat([group, own], ignore_index=True) if len(own) else group

    def write(self, own: OwnFiles, *, keep_earlier: bool = False) -> None:
        """Write the tables, then `run.json`, which lists them. Nothing of an earlier run stays."""
        files = {"summary": self.summary, "scores": self.scores, "predictions": self.predictions}
        files |= {f"tables/{name}": table for name, table in self.tables.items()}
        own.refuse_foreign(f"{name}.csv" for name in files)
        own.set_aside(own.names() if keep_earlier else own.edited())
        own.remove([REPORT, *own.names("figures/")])
        for name, table in files.items():
            with own.writing(f"{name}.csv") as path:
                write_csv(path, table)
        columns = {name: column_types(table) for name, table in files.items()}
        self.record = {"format_version": FORMAT_VERSION} | self.record | {"columns": columns}
        if own.aside:
            self.record["earlier"] = own.aside.relative_to(own.folder).as_posix()
        with own.writing(RECORD) as path:
            path.write_text(json.dumps(self.record, indent=1, ensure_ascii=False), encoding="utf-8")
        own.remove(set(own.names("tables/")) - {f"{name}.csv" for name in files})
        self.folder = own.folder

    @classmethod
    def read(cls, folder: str | PathLike) -> Self:
        folder = Path(folder)
        record = read_versioned(folder / RECORD, FORMAT_VERSION, "results")
        files = {
            name: read_csv(folder / f"{name}.csv", types)
            for name, types in record["columns"].items()
        }
        main = [files.pop(name) for name in ("summary", "scores", "predictions")]
        tables = {name.removeprefix("tables/"): table for name, table in files.items()}
        return cls(*main, tables, upgraded(record, main[0]), folder)  # type: ignore[call-arg]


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
