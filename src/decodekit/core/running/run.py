"""A whole run: execute what is not saved yet, gather, and write."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from joblib import cpu_count

from decodekit.core.basics.fingerprint import digest
from decodekit.core.registry.code import Code, Codebase
from decodekit.core.results.results import Results
from decodekit.core.running.folder import claimed, publish, saved_outputs
from decodekit.core.running.gathering import gathered, summarised
from decodekit.core.running.plan import Job, Plan, Row
from decodekit.core.running.record import run_record
from decodekit.core.running.runner import Done, bundled, run_locally
from decodekit.core.running.threads import one_thread
from decodekit.errors import DecodekitError, JobsFailed
from decodekit.io.limits import free_memory

Progress = Callable[[int, int], None]  # fits done, and fits to do
WORKER_MEMORY = 3 * 10**8  # bytes that a worker process takes for its imports


def execute(
    plan: Plan,
    out: Path | None = None,
    *,
    jobs: int | None = None,
    scheduler: Any = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    finish: Callable[[Results], object] | None = None,
) -> Results:
    """`finish` is called with the saved results, while the folder is still locked."""
    started, workers = time.perf_counter(), _workers(jobs, plan)
    with claimed(out, plan, overwrite=overwrite) if out else nullcontext() as folder:
        named, code = _named_by_code(plan) if out else ({job.key: job for job in plan.jobs}, {})
        saved = saved_outputs(folder, named) if folder else {}
        outputs = {named[name].key: output for name, output in saved.items()}
        waiting = {name: job for name, job in named.items() if name not in saved}
        bundles = bundled(waiting)
        if scheduler is not None and bundles:
            from decodekit.core.running.cluster import run_on_cluster

            finishing = run_on_cluster(bundles, scheduler, folder)
        else:
            finishing = run_locally(bundles, workers, folder)
        failures, fits, job_seconds = [], 0, 0.0
        all_fits = sum(job.task.fits for job in waiting.values())
        for done in finishing:
            if done.error is None:
                outputs[waiting[done.key].key] = done.output
            else:
                failures.append((waiting[done.key].row, done))
            fits, job_seconds = fits + waiting[done.key].task.fits, job_seconds + done.seconds
            if progress:
                progress(fits, all_fits)
        rows = [row for row in plan.rows if all(job.key in outputs for job in row.jobs)]
        timings = {
            "seconds": round(time.perf_counter() - started, 3),
            "job_seconds": round(job_seconds, 3),
            "jobs_run": len(waiting),
            "jobs_reused": len(plan.jobs) - len(waiting),
        }
        with one_thread():  # idle BLAS threads spin, which would slow a run that follows
            findings, unsummarised = summarised(rows, outputs)
            failures += unsummarised
            if not findings:
                raise _failure(failures, None)
            record = run_record(plan, list(findings), failures, timings)
            results = gathered(findings, plan.sessions, record)
        if out:
            results.record["code"] = code
            publish(results, out, named, overwrite=overwrite)
            if finish:
                finish(results)
    if failures:
        raise _failure(failures, results)
    return results


def _named_by_code(plan: Plan) -> tuple[dict[str, Job], Code]:
    """The jobs under the names of their files, which change with their code; and all that code."""
    codebase = Codebase()
    codes = {plugins: codebase.behind(plugins) for plugins in {row.plugins for row in plan.rows}}
    marks = {plugins: digest(code) for plugins, code in codes.items()}
    named = {digest(job.key, marks[job.row.plugins]): job for job in plan.jobs}
    return named, dict(sorted(item for code in codes.values() for item in code.items()))


def _failure(failures: list[tuple[Row, Done]], results: Results | None) -> Exception:
    named = "\n  ".join(dict.fromkeys(f"{row}: {done.error}" for row, done in failures))
    message = f"{len(failures)} of the jobs failed:\n  {named}"
    traces = [done.trace for _, done in failures if done.trace is not None]
    if results is None and not traces:
        return DecodekitError(message)
    failure = JobsFailed(message, results)
    failure.add_note("".join(traces[:1]))
    return failure


def _workers(jobs: int | None, plan: Plan) -> int:
    """As many as are asked for, or as there are cores for this process, if memory allows."""
    if jobs is None or jobs == -1:
        jobs = cpu_count()  # which heeds CPU affinity and cgroup quotas
    if jobs < 1:
        raise DecodekitError(f"--jobs must be at least 1, not {jobs}")
    in_threads = all(job.task.threadsafe for job in plan.jobs)
    each = plan.job_memory + (0 if in_threads else WORKER_MEMORY)
    return max(1, min(jobs, free_memory() // each))
