"""The results folder of a run: who may write to it, and the jobs that it already holds."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from decodekit.core.basics.fingerprint import jsonable
from decodekit.core.basics.storage import PARTIAL_NAME, load_tree, tidy_on_sigterm
from decodekit.core.registry.code import changed
from decodekit.core.results.own_files import MAIN_FILES, OwnFiles, foreign_files, stored_record
from decodekit.core.results.results import Results
from decodekit.core.running.plan import Plan
from decodekit.core.running.runner import job_file
from decodekit.errors import DecodekitError

LOCK = ".lock"
SUBFOLDERS = ("jobs", "tables", "figures")
JOB_NAME = re.compile(r"[0-9a-f]{32}\.npz")


def first_free(folder: Path, plan: Plan) -> Path:
    """`folder`, or the first of `folder-2`, `folder-3`, ... in which nothing would be lost."""
    names = (folder.with_name(f"{folder.name}-{n}") if n > 1 else folder for n in count(1))
    return next(name for name in names if _objection(name, plan, overwrite=False) is None)


@contextmanager
def claimed(folder: Path, plan: Plan, *, overwrite: bool) -> Iterator[Path]:
    """Lock `folder` for this run; yields where its jobs go. A refused folder is left untouched."""
    if objection := _objection(folder, plan, overwrite=overwrite):
        raise objection
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise DecodekitError(f"another run is writing to {folder}") from None
    try:
        if objection := _objection(folder, plan, overwrite=overwrite):  # a run has just ended
            raise objection
        for place in (folder, *(folder / name for name in SUBFOLDERS)):
            _delete(file for file in place.glob(".*") if PARTIAL_NAME.fullmatch(file.name))
        (folder / "jobs").mkdir(exist_ok=True)
        with tidy_on_sigterm():
            yield folder / "jobs"
    finally:
        lock.release()


def publish(results: Results, folder: Path, jobs: Iterable[str], *, overwrite: bool) -> None:
    """Write `results`, which `jobs` made. What other code gave for them is kept, unless told."""
    old, own = stored_record(folder), OwnFiles(folder)
    is_outdated = bool(
        changed(old["code"], results.record["code"]) if "code" in old else own.names()
    )
    results.write(own, keep_earlier=is_outdated and not overwrite)
    if is_outdated or overwrite:
        files = {file for file in (folder / "jobs").iterdir() if JOB_NAME.fullmatch(file.name)}
        _delete(files - {job_file(folder / "jobs", name) for name in jobs})


def saved_outputs(jobs_folder: Path, names: Iterable[str]) -> dict[str, Any]:
    outputs = {}
    for name in names:
        try:
            outputs[name] = load_tree(job_file(jobs_folder, name))
        except (FileNotFoundError, zipfile.BadZipFile, ValueError, EOFError, KeyError):
            continue  # missing or damaged: it is simply run again
    return outputs


def _objection(folder: Path, plan: Plan, *, overwrite: bool) -> DecodekitError | None:
    """Why this run must not write here."""
    if folder.exists() and not folder.is_dir():
        return DecodekitError(f"{folder} is a file; --out names a folder")
    if taken := _foreign(folder):
        return foreign_files(folder, taken)
    record = stored_record(folder)
    if record and not overwrite and not _is_repeated_by(plan, record):
        return DecodekitError(
            f"{folder} holds the results of a different run (other data, seed or settings), which "
            "this one would replace. Choose another --out, or add --overwrite (overwrite=True)"
        )
    return None


def _foreign(folder: Path) -> list[str]:
    """Someone else's files, where this run would or might write."""
    own, names = OwnFiles(folder), list(MAIN_FILES)
    names += [name for name in SUBFOLDERS if (folder / name).is_file()]
    if (folder / LOCK).is_file() and (folder / LOCK).stat().st_size:  # locking would empty it
        names.append(LOCK)
    if not own.names():  # which tables and figures a first run will make is not known yet
        for pattern in ("tables/*.csv", "figures/*.png", "figures/*.svg"):
            names += [file.relative_to(folder).as_posix() for file in folder.glob(pattern)]
    return own.foreign(names)


def _is_repeated_by(plan: Plan, record: dict[str, Any]) -> bool:
    """Whether `plan` has every stored row, or is the same spec and data under other versions."""
    fingerprints = [study.fingerprint for study in plan.studies]
    try:
        holder = record["spec"] if record["format_version"] == 1 else record
        return set(record["rows"]) <= plan.identities or (
            holder["as_written"] == jsonable(plan.spec.document.content)
            and [dataset["fingerprint"] for dataset in record["datasets"]] == fingerprints
            and bool(changed(record["versions"], plan.versions))
        )
    except (KeyError, TypeError):  # a later format
        return False


def _delete(files: Iterable[Path]) -> None:
    for file in files:
        file.unlink(missing_ok=True)
