"""Reads pickles of plain containers and NumPy arrays, without running code from them."""

import pickle
import re
from collections import OrderedDict, defaultdict
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from decodekit import DecodekitError

DAMAGED = (
    pickle.UnpicklingError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OverflowError,
    TypeError,
    ValueError,
)


class _Dtype:
    """Stands in for `np.dtype`, whose pickled state could make NumPy read bytes as pointers."""

    def __init__(self, code: str, *_: object) -> None:
        if not re.fullmatch(r"[biufcSUO]\d*", code):
            raise pickle.UnpicklingError(f"it holds arrays of type {code!r}")
        self.code = code
        self.byte_order: Any = "="

    def __setstate__(self, state: tuple) -> None:
        self.byte_order = state[1]

    def built(self) -> np.dtype:
        return np.dtype(self.code).newbyteorder(self.byte_order)


class _Array(np.ndarray):
    def __setstate__(self, state: tuple) -> None:
        version, shape, dtype, fortran_order, values = state
        dtype = _Dtype.built(dtype)
        if dtype.hasobject and (dtype != np.dtype(object) or len(values) != prod(shape)):
            raise pickle.UnpicklingError("an object array does not match its shape")
        super().__setstate__((version, shape, dtype, fortran_order, values))


def _empty_array(*_: object) -> np.ndarray:
    return _Array(0)


def _from_buffer(buffer: bytes, dtype: _Dtype, shape: tuple, order: Any) -> np.ndarray:
    return np.frombuffer(buffer, _Dtype.built(dtype)).reshape(shape, order=order)


def _scalar(dtype: _Dtype, buffer: bytes | str) -> object:
    raw = _latin1(buffer) if isinstance(buffer, str) else buffer
    return np.frombuffer(raw, _Dtype.built(dtype))[0] if raw else ""


def _latin1(text: str, *_: object) -> bytes:
    """How protocols before 3 spell bytes."""
    return text.encode("latin1")


_CONTAINERS = (bytearray, bytes, complex, dict, frozenset, list, range, set, slice, tuple)
ADMITTED: dict[str, object] = {
    **{f"builtins.{cls.__name__}": cls for cls in _CONTAINERS},
    "builtins.xrange": range,
    "collections.OrderedDict": OrderedDict,
    "collections.defaultdict": defaultdict,
    "_codecs.encode": _latin1,
    "numpy.dtype": _Dtype,
    "numpy.ndarray": None,  # only ever an argument of `_reconstruct`
    "numpy.core.multiarray._reconstruct": _empty_array,
    "numpy.core.multiarray.scalar": _scalar,
    "numpy.core.numeric._frombuffer": _from_buffer,
}


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy._core", "numpy.core").replace("__builtin__", "builtins")
        if f"{module}.{name}" not in ADMITTED:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which could run code")
        return ADMITTED[f"{module}.{name}"]


def read_pickle(path: Path) -> Any:
    """The containers, numbers, text and arrays in a pickle. Anything else is refused."""
    with path.open("rb") as file:
        try:
            return _PlainUnpickler(file, encoding="latin1").load()
        except DAMAGED as failure:
            raise DecodekitError(
                f"{path.name} is not a whole pickle of NumPy arrays and plain containers: "
                f"{failure}",
                key="path",
            ) from None
