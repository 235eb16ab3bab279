"""Turns the failures of file libraries into messages that name the file."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from decodekit.errors import DecodekitError

DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile)


@contextmanager
def reading(path: Path, form: str, *failures: type[Exception]) -> Iterator[None]:
    """Report damage, and the library's own `failures`, as a file that is not a readable `form`."""
    expected = DAMAGE + failures
    try:
        yield
    except DecodekitError:
        raise
    except FileNotFoundError as error:
        detail = f"there is no file {error.filename}" if error.filename else str(error)
        raise DecodekitError(detail, key="path") from error
    except expected as error:
        raise DecodekitError(
            f"cannot read {path} as {form}; is it truncated, or another kind of file? ({error})",
            key="path",
        ) from error


@contextmanager
def blaming(*key: str) -> Iterator[None]:
    """Put the errors raised inside down to this spec key."""
    try:
        yield
    except DecodekitError as error:
        error.key = key
        raise
