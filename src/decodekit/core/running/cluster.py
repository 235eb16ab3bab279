"""Runs the same bundles on dask.distributed."""

from collections.abc import Iterator
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from decodekit.core.running.runner import Bundle, Done, keep, run_in_worker
from decodekit.errors import DecodekitError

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
        futures = {
            client.submit(_alone, sent[bundle.study], _Opaque(bundle.work), pure=False): bundle
            for bundle in bundles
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

    def __init__(self, work: list) -> None:
        self.work = work


def _alone(study: Any, wrapped: _Opaque) -> list[Done]:
    return run_in_worker(study, wrapped.work)
