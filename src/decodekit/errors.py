"""Errors that the command line prints without a traceback, and their wording."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

MOST_LISTED = 20


class DecodekitError(ValueError):
    """A mistake in a spec, a data file or an argument.

    `key` is the path of the spec key at fault, from the entry that holds it, such as
    `("trials", "response")`. The run turns it into a file and a line.
    """

    def __init__(self, message: str, *, key: str | tuple[str | int, ...] = ()) -> None:
        super().__init__(message)
        self.key = (key,) if isinstance(key, str) else key


class Unsuitable(DecodekitError):
    """This stage or analysis cannot work on this input. A run skips the row and lists why."""


class TooFew(DecodekitError):
    """A dataset has too few trials or channels left. Among several sessions, it is skipped."""


class UnknownSeries(DecodekitError):
    """The data has no behavioural series of this name, as opposed to one that cannot be read."""


class JobsFailed(RuntimeError):
    """Some of a run's jobs failed. `results` holds the rows that they did not touch, or is None."""

    def __init__(self, message: str, results: Any = None) -> None:
        super().__init__(message)
        self.results = results


class FigureWarning(UserWarning):
    """An analysis's own figures could not be drawn. The rest of the report is."""


def listing(values: Iterable[object]) -> str:
    """Comma-separated values, cut short when there are many."""
    texts = [str(value) for value in values]
    more = f", ... ({len(texts)} in all)" if len(texts) > MOST_LISTED else ""
    return ", ".join(texts[:MOST_LISTED]) + more if texts else "(none)"


def unknown(what: str, value: object, choices: Iterable[object]) -> str:
    """The message for a name that is not among `choices`, with the nearest ones first."""
    texts = [str(choice) for choice in choices]
    by_lower_case = {text.lower(): text for text in texts}
    near = get_close_matches(str(value).lower(), by_lower_case, n=3)
    hint = f" Did you mean {' or '.join(repr(by_lower_case[n]) for n in near)}?" if near else ""
    return f"unknown {what} {str(value)!r}.{hint} Choices: {listing(texts)}"
