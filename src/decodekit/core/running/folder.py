"""The results folder of a run: who may write to it, and the jobs that it already holds."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from decodekit.core.running.runner import job_file
from decodekit.core.storage import load_tree
from decodekit.errors import DecodekitError

OURS = ("summary.csv", "scores.csv", "predictions.csv", "tables", "figures", "report.html")


def holds_other_results(folder: Path, rows: set[str]) -> bool:
    """Whether writing `rows` here would lose anything."""
    try:
        return not set(json.loads((folder / "run.json").read_bytes())["rows"]) <= rows
    except FileNotFoundError:
        return not (folder / "jobs").is_dir() and any((folder / name).exists() for name in OURS)
    except (ValueError, KeyError, TypeError):
        return True


def first_free(folder: Path, rows: set[str]) -> Path:
    """`folder`, or the first of `folder-2`, `folder-3`, ... that holds no other run's results."""
    names = (folder.with_name(f"{folder.name}-{n}") if n > 1 else folder for n in count(1))
    return next(name for name in names if not holds_other_results(name, rows))


@contextmanager
def claimed(folder: Path, rows: set[str]) -> Iterator[Path]:
    """Lock `folder` for this run; yields where its jobs go."""
    if folder.exists() and not folder.is_dir():
        raise DecodekitError(f"{folder} is a file; --out names a folder")
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise DecodekitError(f"another run is writing to {folder}") from None
    try:
        if holds_other_results(folder, rows):
            raise DecodekitError(
                f"{folder} holds the results of a different run (other data, seed, settings or "
                "version), which this one would overwrite. Choose another --out, or delete it"
            )
        for leftover in folder.rglob(".*.partial"):
            leftover.unlink(missing_ok=True)
        (folder / "jobs").mkdir(exist_ok=True)
        yield folder / "jobs"
    finally:
        lock.release()


def saved_outputs(jobs_folder: Path, keys: list[str]) -> dict[str, Any]:
    outputs = {}
    for key in keys:
        try:
            outputs[key] = load_tree(job_file(jobs_folder, key))
        except (FileNotFoundError, zipfile.BadZipFile, ValueError, EOFError, KeyError):
            continue  # missing or damaged: it is simply run again
    return outputs
