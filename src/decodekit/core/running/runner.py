"""Executes jobs: in this process, in threads, in worker processes, or on a Dask cluster."""

import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from threading import Thread
from typing import Any, Self

from decodekit.core.analysis.analysis import Task
from decodekit.core.basics.storage import Unstorable, delete_partial_files, save_tree
from decodekit.core.evaluation.pipeline import Pipeline
from decodekit.core.evaluation.study import Study
from decodekit.core.registry.code import Code, Codebase, changed
from decodekit.core.registry.discovery import Plugin
from decodekit.core.running.plan import Job
from decodekit.core.running.threads import one_thread
from decodekit.errors import DecodekitError
from decodekit.io.limits import room
from decodekit.io.mapping import for_workers

# Worker processes take seconds to start, so they must have at least this much work waiting.
WORTH_WORKERS_SECONDS = 10.0
WORTH_WORKERS_COSTLY = 8  # or this many bundles whose stages say that they are costly
# The code that this process's workers may have imported, with an entry for each time it changed.
_workers_code: list[Code] = [{}]


@dataclass
class Done:
    """A job's output, or why it has none."""

    key: str
    output: Any = None
    error: str | None = None
    trace: str | None = None  # None if the error is the user's to fix
    seconds: float = 0.0

    @classmethod
    def failed(cls, key: str, error: Exception) -> Self:
        if isinstance(error, MemoryError):
            return cls(key, error=f"out of memory ({error}): {room()}")
        is_users = isinstance(error, DecodekitError)
        trace = None if is_users else "".join(traceback.format_exception(error))
        return cls(key, error=f"{type(error).__name__}: {error}", trace=trace)


@dataclass
class Bundle:
    """Jobs that run one after another, because they fit a stage in common."""

    study: Study
    work: list[tuple[str, Task, Pipeline]]
    plugins: set[Plugin]

    @property
    def threadsafe(self) -> bool:
        return all(task.threadsafe for _, task, _ in self.work)

    @property
    def costly(self) -> bool:
        return any(c.example.costly for _, _, pipeline in self.work for c in pipeline.choices)


def bundled(jobs: dict[str, Job]) -> list[Bundle]:
    """`jobs` are keyed by the names under which they are to be saved."""
    bundles: dict[Any, Bundle] = {}
    for key, job in jobs.items():
        first = job.row.pipeline.first_fitted
        common = first and (job.row.study.identity, job.task.fit_identity, first.fit_identity)
        bundle = bundles.setdefault(common or key, Bundle(job.row.study, [], set()))
        bundle.work.append((key, job.task, job.row.pipeline))
        bundle.plugins.update(job.row.plugins)
    return list(bundles.values())


def job_file(folder: Path, key: str) -> Path:
    return folder / f"{key}.npz"


def run_bundle(study: Study, work: list, folder: Path | None) -> list[Done]:
    """Each job is saved in `folder` as it ends. A job that fails stops no other."""
    shared: dict = {}
    finished = []
    for key, task, pipeline in work:
        started = time.perf_counter()
        try:
            done = Done(key, task.run(study, pipeline, shared))
        except Exception as error:
            done = Done.failed(key, error)
        done.seconds = time.perf_counter() - started
        keep(done, folder)
        finished.append(done)
    return finished


def keep(done: Done, folder: Path | None) -> None:
    if folder and done.error is None:
        try:
            save_tree(job_file(folder, done.key), done.output)
        except Unstorable as error:  # this job's fault alone, unlike a full disk
            done.error, done.output, done.trace = f"its output cannot be saved: {error}", None, ""


def run_locally(bundles: list[Bundle], workers: int, folder: Path | None) -> Iterator[Done]:
    """Every job gets one thread, so the numbers do not depend on `workers`."""

    def run(bundle: Bundle) -> list[Done]:
        return run_bundle(bundle.study, bundle.work, folder)

    threaded = [bundle for bundle in bundles if bundle.threadsafe]
    waiting = [bundle for bundle in bundles if not bundle.threadsafe][::-1]
    with one_thread():
        yield from _in_threads(run, threaded, workers)
        started, count = time.perf_counter(), 0
        while waiting:
            expected = (time.perf_counter() - started) / max(1, count) * len(waiting)
            is_long = expected > WORTH_WORKERS_SECONDS or (
                waiting[-1].costly and len(waiting) >= WORTH_WORKERS_COSTLY
            )
            if is_long and workers > 1 and len(waiting) > 1:
                break
            yield from run(waiting.pop())
            count += 1
    if waiting:
        yield from _in_processes(waiting[::-1], workers, folder)


def _in_threads(run: Callable, bundles: list[Bundle], workers: int) -> Iterator[Done]:
    if workers == 1 or len(bundles) < 2:
        yield from (done for bundle in bundles for done in run(bundle))
        return
    pool = ThreadPoolExecutor(workers)
    try:
        for future in as_completed([pool.submit(run, bundle) for bundle in bundles]):
            yield from future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _in_processes(bundles: list[Bundle], workers: int, folder: Path | None) -> Iterator[Done]:
    from joblib import Parallel, delayed

    code = Codebase().behind({plugin for bundle in bundles for plugin in bundle.plugins})
    if changed(_workers_code[-1], code):
        _workers_code.append({})
    _workers_code[-1] |= code
    parallel = Parallel(
        min(workers, len(bundles)),
        return_as="generator_unordered",
        batch_size=1,
        initializer=_start_worker,
        initargs=(os.getpid(), (len(_workers_code), *sys.path)),
    )
    sent = {study: _to_send(study) for study in {bundle.study for bundle in bundles}}
    for finished in parallel(
        delayed(run_in_worker)(sent[b.study], b.work, folder) for b in bundles
    ):
        yield from finished


def _to_send(study: Study) -> Study:
    """A stand-in that arrives in a worker as `study`, with its data mapped rather than copied."""
    sent = copy(study)
    sent.trials = copy(study.trials)
    sent.trials.data = for_workers(study.trials.data)
    return sent


def run_in_worker(study: Study, work: list, folder: Path | None = None) -> list[Done]:
    with one_thread():
        return run_bundle(study, work, folder)


def _start_worker(parent: int, code: tuple) -> None:
    """End with the parent. Otherwise a killed run's workers would compute on for minutes.

    joblib reuses workers until these arguments change, so new `code` gets new workers.
    """

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        delete_partial_files()
        os._exit(1)

    if os.getppid() == parent:
        Thread(target=watch, daemon=True).start()
