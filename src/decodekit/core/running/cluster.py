"""Runs the same bundles on dask.distributed."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from decodekit.core.registry.code import Codebase
from decodekit.core.registry.discovery import installed
from decodekit.core.running.runner import Bundle, Done, keep, run_in_worker
from decodekit.errors import DecodekitError, listing

CONNECT_SECONDS = 10


def run_on_cluster(bundles: list[Bundle], scheduler: Any, folder: Path | None) -> Iterator[Done]:
    """`scheduler` is an address or a Client. Outputs come back, so workers need no shared disk."""
    if not find_spec("distributed"):
        raise DecodekitError("--scheduler needs Dask: pip install 'decodekit[dask]'")
    from distributed import Client, as_completed

    with ExitStack() as closing:
        client = scheduler
        if isinstance(scheduler, str):
            try:
                client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError) as error:
                raise DecodekitError(
                    f"cannot reach a Dask scheduler at {scheduler}: {error}"
                ) from error
            closing.enter_context(client)
        client.wait_for_workers(1)
        # Every worker holds the data, so it outlives any one of them.
        studies = {bundle.study for bundle in bundles}
        sent = {study: client.scatter(study, broadcast=True, hash=False) for study in studies}
        plugins, run = {p for bundle in bundles for p in bundle.plugins}, uuid.uuid4().hex
        ours = frozenset(Codebase().of_packages(plugins).items())
        futures = {
            client.submit(_alone, sent[b.study], _Opaque(b.work, ours, run), pure=False): b
            for b in bundles
        }
        closing.callback(client.cancel, [*futures, *sent.values()])
        for future in as_completed(futures, loop=client.loop):
            if future.status == "finished":
                finished = future.result()
            else:
                reason = future.exception() if future.status == "error" else "its workers were lost"
                finished = [
                    Done(key, error=f"Dask: {reason}", trace="") for key, *_ in futures[future].work
                ]
            for done in finished:
                keep(done, folder)
                yield done


class _Opaque:
    """Hides the work from Dask, which would search nested lists and tuples for tasks."""

    def __init__(self, work: list, code: frozenset, run: str) -> None:
        self.work, self.code, self.run = work, code, run


def _alone(study: Any, wrapped: _Opaque) -> list[Done]:
    if names := _differing(wrapped.code, wrapped.run):
        error = (
            f"a Dask worker has other code for {listing(names)}. Install the same on every "
            "machine, and restart the workers and this Python after an edit"
        )
        return [Done(key, error=error) for key, *_ in wrapped.work]
    return run_in_worker(study, wrapped.work)


@cache
def _differing(code: frozenset, run: str) -> list[str]:
    """The packages that are not the same on this worker. It looks once in each run."""
    plugins = [plugin for plugin in installed().plugins if plugin.module in dict(code)]
    return sorted(name for name, _ in code - set(Codebase().of_packages(plugins).items()))
