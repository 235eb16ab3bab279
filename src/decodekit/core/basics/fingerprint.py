"""Stable text and hashes that say whether two things are the same."""

import json
import re
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python
from xxhash import xxh3_128

from decodekit.core.basics.chunks import trial_chunks


def jsonable(value: Any) -> Any:
    """`value` as JSON types; what has no JSON form appears as its name or `repr`."""
    return to_jsonable_python(value, fallback=_stand_in, inf_nan_mode="strings")


def _stand_in(value: Any) -> Any:
    if hasattr(value, "__qualname__"):
        return f"{value.__module__}.{value.__qualname__}"
    # Without its memory address, which differs from one process to the next.
    return (
        value.tolist() if hasattr(value, "tolist") else re.sub(" at 0x[0-9a-f]+", "", repr(value))
    )


def canonical(value: Any) -> str:
    return json.dumps(jsonable(value), sort_keys=True)


def digest(*parts: Any) -> str:
    """A hash of arrays, bytes, text and JSON-like values."""
    hashed = xxh3_128()
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype != object:
            hashed.update(f"{part.shape}{part.dtype.str}".encode())
            for chunk in trial_chunks(part):
                hashed.update(np.ascontiguousarray(part[chunk]).view(np.uint8).data)
        elif isinstance(part, bytes):
            hashed.update(part)
        else:
            hashed.update((part if isinstance(part, str) else canonical(part)).encode())
        hashed.update(b"\0")
    return hashed.hexdigest()
