"""Nested arrays, tables, numbers and text as JSON plus arrays. Reading runs no code."""

import io
import json
import os
import re
import signal
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

Arrays = dict[str, np.ndarray]
PARTIAL_NAME = re.compile(r"\.[0-9a-f]{32}\.partial")
_partial_files: set[Path] = set()  # being written by this process


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that takes the place of `path` only once it is written in full."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.partial")
    with tidy_on_sigterm():
        _partial_files.add(temporary)
        try:
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
            _partial_files.discard(temporary)


def delete_partial_files() -> None:
    """For a process that is about to end without unwinding."""
    for path in list(_partial_files):
        path.unlink(missing_ok=True)


@contextmanager
def tidy_on_sigterm() -> Iterator[None]:
    """SIGTERM, as from a batch system, still ends the process, but leaves no partial file."""

    def terminate(*_: Any) -> None:
        delete_partial_files()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)

    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL:
        yield  # we cannot handle it here, or someone does already
        return
    signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def own_json(path: Path, keys: set[str]) -> dict[str, Any]:
    """A JSON file of ours, known by these keys; empty if it is absent or is something else."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) and keys <= set(content) else {}


class Unstorable(TypeError):
    """A value that has no form on disk."""


def _refuse(value: Any) -> Any:
    raise Unstorable(f"cannot store a {type(value).__name__}: use arrays, tables, numbers or text")


def encode(value: Any, arrays: Arrays, other: Callable[[Any], Any] = _refuse) -> Any:
    """The JSON form of `value`; its arrays go into `arrays`. `other` simplifies unknown types."""

    def inner(item: Any) -> Any:
        return encode(item, arrays, other)

    if isinstance(value, np.ndarray | np.generic) and value.dtype != object:
        arrays[name := f"a{len(arrays)}"] = np.asarray(value)
        return {"array" if isinstance(value, np.ndarray) else "scalar": name}
    if value is None or isinstance(value, str | bool | int | float):
        return value
    if isinstance(value, np.ndarray):
        return {"objects": inner(value.ravel().tolist()), "shape": value.shape}
    if isinstance(value, list):
        return [inner(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": inner(list(value))}
    if isinstance(value, dict):
        return {"dict": [[inner(key), inner(item)] for key, item in value.items()]}
    if isinstance(value, pd.DataFrame):
        columns = {name: column.to_numpy() for name, column in value.items()}
        kinds = {name: str(kind) for name, kind in value.dtypes.items() if _is_nullable(kind)}
        stored = {"table": inner(columns), "index": inner(value.index.to_numpy())}
        return stored | {"types": inner(kinds)} if kinds else stored
    if value is pd.NA or value is pd.NaT:
        return None
    return {"other": inner(other(value))}


def _is_nullable(kind: Any) -> bool:
    """pandas' own booleans and numbers, which NumPy lacks."""
    return not isinstance(kind, np.dtype) and kind.kind in "biuf"


def decode(node: Any, arrays: Any, other: Callable[[Any], Any] = _refuse) -> Any:
    """The inverse of `encode`."""

    def inner(item: Any) -> Any:
        return decode(item, arrays, other)

    match node:
        case list():
            return [inner(item) for item in node]
        case {"array": name}:
            return arrays[name]
        case {"scalar": name}:
            return arrays[name][()]
        case {"objects": items, "shape": shape}:
            return np.fromiter(inner(items), object, len(items)).reshape(shape)
        case {"tuple": items}:
            return tuple(inner(items))
        case {"dict": pairs}:
            return {inner(key): inner(item) for key, item in pairs}
        case {"table": columns, "index": index}:
            table = pd.DataFrame(inner(columns), index=inner(index))
            return table.astype(inner(node["types"])) if "types" in node else table
        case {"other": simplified}:
            return other(inner(simplified))
    return node


def write_arrays(path: Path, arrays: Arrays) -> None:
    with path.open("wb") as stream:
        np.savez(stream, **arrays)  # type: ignore[arg-type]


def save_tree(path: Path, value: Any) -> None:
    """One file, written atomically."""
    arrays: Arrays = {}
    tree = json.dumps(encode(value, arrays)).encode()
    with replacing(path) as temporary:
        write_arrays(temporary, arrays | {"tree": np.frombuffer(tree, np.uint8)})


def load_tree(path: Path) -> Any:
    with np.load(io.BytesIO(path.read_bytes()), allow_pickle=False) as arrays:
        return decode(json.loads(arrays["tree"].tobytes()), arrays)
