"""`{each: [...]}`: one variant of a value for every combination of its alternatives."""

from itertools import product
from math import prod
from typing import Any

from decodekit.core.registry.document import GivenEstimator
from decodekit.errors import DecodekitError

MOST_ROWS = 10_000
MOST_JOBS = 1_000_000
Varied = dict[str, Any]


def alternatives(value: Any, word: str, key: tuple = ()) -> list | None:
    """The list in `{word: [...]}`, or None if `value` is something else."""
    if not (isinstance(value, dict) and word in value):
        return None
    options = value[word]
    if len(value) > 1 or not isinstance(options, list) or not options:
        raise DecodekitError(f"write `{word}` alone, with a list: {{{word}: [a, b]}}", key=key)
    if twice := [option for i, option in enumerate(options) if option in options[:i]]:
        raise DecodekitError(f"`{word}` lists {twice[0]!r} twice", key=key)
    return options


def variants(value: Any, column: tuple[str, ...], key: tuple = ()) -> list[tuple[Any, Varied]]:
    """Each variant, with the alternatives that it took, under their dotted paths from `column`."""
    if options := alternatives(value, "each", key):
        name = ".".join(map(str, (*column, *key)))
        return [
            (variant, {name: cell_text(option), **varied})
            for option in options
            for variant, varied in variants(option, column, key)
        ]
    if not isinstance(value, dict | list):
        return [(value, {})]
    keys = list(value) if isinstance(value, dict) else list(range(len(value)))
    parts = [variants(value[k], column, (*key, k)) for k in keys]
    refuse_too_many(prod(map(len, parts)))
    found = []
    for combination in product(*parts):
        items = [item for item, _ in combination]
        varied = {name: taken for _, part in combination for name, taken in part.items()}
        found.append(
            (dict(zip(keys, items, strict=True)) if isinstance(value, dict) else items, varied)
        )
    return found


def refuse_too_many(rows: int) -> None:
    if rows > MOST_ROWS:
        raise DecodekitError(f"the spec asks for {rows:,} rows; the limit is {MOST_ROWS:,}")


def refuse_too_many_jobs(jobs: int) -> None:
    if jobs > MOST_JOBS:
        raise DecodekitError(
            f"the spec asks for {jobs:,} jobs or more; the limit is {MOST_JOBS:,}. "
            "Use fewer `repeats`, `draws`, `permutations`, windows or rows"
        )


def cell_text(value: Any) -> Any:
    """An alternative as it stands in a results column: [V1, V4] is "V1+V4"."""
    if isinstance(value, list):
        joint = "+" if all(isinstance(item, str) for item in value) else ", "
        return joint.join(str(cell_text(item)) for item in value) or "none"
    if isinstance(value, dict):
        return ", ".join(f"{key}: {cell_text(item)}" for key, item in value.items())
    if isinstance(value, float):
        return float(value)
    if isinstance(value, GivenEstimator):
        return value.name
    return "none" if value is None else value
