"""Times as users write them, and the arithmetic between seconds and bins."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, WithJsonSchema

from decodekit.errors import DecodekitError

_TIME = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(s|ms|us)?\s*", re.IGNORECASE)
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6}
# In bins. Absorbs float error such as 0.3 / 0.1 = 2.9999999999999996.
BIN_TOLERANCE = 1e-4


def seconds(value: Any) -> Any:
    """Turn text such as "250 ms" into seconds. Numbers are seconds already."""
    if isinstance(value, bool):
        raise DecodekitError(f"{value} is not a time")
    if not isinstance(value, str):
        return value
    match = _TIME.fullmatch(value)
    if not match:
        raise DecodekitError(f"{value!r} is not a time; write seconds as 0.25, or '250 ms'")
    return float(match[1]) / _PER_SECOND[(match[2] or "s").lower()]


_TIME_SCHEMA = WithJsonSchema({"type": ["number", "string"], "title": "seconds, or '250 ms'"})
Seconds = Annotated[float, BeforeValidator(seconds), _TIME_SCHEMA]
Duration = Annotated[float, Field(gt=0), BeforeValidator(seconds), _TIME_SCHEMA]


def whole_bins(duration: float, bin: float, key: str) -> int:
    """How many bins `duration` spans; an error under spec key `key` unless it is a whole number."""
    count = duration / bin
    if abs(count - round(count)) > BIN_TOLERANCE:
        below = count // 1 * bin
        raise DecodekitError(
            f"{key}: {duration:g} s is not a multiple of the {bin:g} s bin; "
            f"the nearest are {below:.9g} and {below + bin:.9g}",
            key=key,
        )
    return round(count)


def tidy(time: Any) -> Any:
    """Round away float noise, so that 0.1 + 0.2 prints and compares as 0.3."""
    return (time * 1e9 + 0.5) // 1 / 1e9
