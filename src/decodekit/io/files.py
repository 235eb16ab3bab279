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
    try:
        yield
    except DecodekitError:
        raise
    except (*DAMAGE, *failures) as error:
        raise DecodekitError(
            f"cannot read {path} as {form}; is it truncated, or another kind of file? ({error})",
            key="path",
        ) from error
