"""The files of a results folder that decodekit wrote. It replaces and deletes no others."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import file_digest
from itertools import count
from os.path import lexists
from pathlib import Path
from typing import Any

from xxhash import xxh3_128

from decodekit.core.basics.storage import own_json, replacing
from decodekit.errors import DecodekitError, listing

LEDGER = ".decodekit-files"  # a line for each file written: its hash, a space and its name
EARLIER = "earlier"
RECORD, REPORT = "run.json", "report.html"
MAIN_FILES = (RECORD, REPORT, "summary.csv", "scores.csv", "predictions.csv")
_NAME = re.compile(rf"{'|'.join(map(re.escape, MAIN_FILES))}|(tables|figures)/[^/\\]+")


class OwnFiles:
    """Files are named from `folder`. One that the user has edited is moved aside, never lost."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.aside: Path | None = None  # where files were moved, if any were
        self._hashes: dict[str, set[str]] = defaultdict(set)
        self._unsaved = [] if (folder / LEDGER).exists() else _listed_by_results(folder)
        for line in _lines(folder / LEDGER) + self._unsaved:
            hashed, _, name = line.partition(" ")
            if _NAME.fullmatch(name):
                self._hashes[name].add(hashed)

    def names(self, prefix: str = "") -> list[str]:
        """Those that are there now."""
        return [name for name in self._hashes if name.startswith(prefix) and self._is_own(name)]

    def edited(self) -> list[str]:
        return [name for name in self.names() if self._is_edited(name)]

    def foreign(self, names: Iterable[str]) -> list[str]:
        """Those of `names` that someone else has taken."""
        return [name for name in names if not self._is_own(name) and lexists(self.folder / name)]

    def refuse_foreign(self, names: Iterable[str]) -> None:
        if taken := self.foreign(names):
            raise foreign_files(self.folder, taken)

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """A path to write to, which then takes the place of `name`."""
        self.refuse_foreign([name])
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as temporary:
            yield temporary
            if path.exists() and self._is_edited(name):
                self.set_aside([name])
            self._enter(name, _hash(temporary))  # first, so that a crash leaves no stranger

    def remove(self, names: Iterable[str]) -> None:
        for name in filter(self._is_own, names):
            if self._is_edited(name):
                self.set_aside([name])
            else:
                (self.folder / name).unlink()

    def set_aside(self, names: Iterable[str]) -> None:
        for name in names:
            places = (self.folder / EARLIER / str(number) for number in count(1))
            self.aside = self.aside or next(place for place in places if not lexists(place))
            (self.aside / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).rename(self.aside / name)

    def _is_own(self, name: str) -> bool:
        return name in self._hashes and (self.folder / name).is_file()

    def _is_edited(self, name: str) -> bool:
        return _hash(self.folder / name) not in self._hashes[name]

    def _enter(self, name: str, hashed: str) -> None:
        if self._unsaved or hashed not in self._hashes[name]:
            with (self.folder / LEDGER).open("a", encoding="utf-8") as ledger:
                ledger.writelines(f"{line}\n" for line in [*self._unsaved, f"{hashed} {name}"])
        self._unsaved = []
        self._hashes[name].add(hashed)


def foreign_files(folder: Path, names: Iterable[str]) -> DecodekitError:
    return DecodekitError(
        f"{folder} holds files that decodekit did not write, and will not replace: "
        f"{listing(names)}. Choose another --out, or move them"
    )


def stored_record(folder: Path) -> dict[str, Any]:
    """The folder's `run.json`; empty if there is none, or it is not a run's record."""
    return own_json(folder / RECORD, {"format_version", "rows", "columns"})


def _listed_by_results(folder: Path) -> list[str]:
    """A ledger for results that have none: the record lists its tables, the report its figures."""
    if not (record := stored_record(folder)):
        return []
    names = [RECORD, *(f"{table}.csv" for table in record["columns"])]
    page = "\n".join(_lines(folder / REPORT))
    if "· decodekit</title>" in page:
        figures = re.findall(r'<figure id="([^"]+)">', page)
        names += [REPORT, *(f"figures/{n}.{suffix}" for n in figures for suffix in ("png", "svg"))]
    return [f"{_hash(folder / name)} {name}" for name in names if (folder / name).is_file()]


def _lines(path: Path) -> list[str]:
    return path.read_text("utf-8", "replace").splitlines() if path.is_file() else []


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, xxh3_128).hexdigest()
