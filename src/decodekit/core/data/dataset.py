"""The contract of a dataset plugin."""

from pathlib import Path
from typing import Any, ClassVar, Self

from decodekit.core.data.description import Description, describe_source
from decodekit.core.data.recording import Recording
from decodekit.core.data.request import Request
from decodekit.core.data.trials import Trials
from decodekit.core.data.uncut import Signal, Spikes


class Dataset:
    """Reads one file layout, or simulates. The constructor's parameters are the spec's keys.

    A parameter called `path` is resolved against the spec's folder, and may be a glob.
    """

    simulated: ClassVar[bool] = False
    citation: ClassVar[str] = ""
    # The endings of the files that it reads when a spec gives no `type`; "/" is any folder.
    suffixes: ClassVar[tuple[str, ...]] = ()
    # The keys that say which recording it reads; by default all. Datasets that differ only in other
    # keys, such as the aligning event, are not averaged as sessions.
    recording_keys: ClassVar[tuple[str, ...] | None] = None

    def load(self, request: Request) -> Trials | Recording | Spikes | Signal:
        """Return the data. The request may be used to read less, but need not be applied."""
        raise NotImplementedError

    def memory(self, request: Request) -> int:
        """The bytes that `load` needs at its peak, if that is known. Too many are refused."""
        return 0

    def members(self) -> dict[str, Self]:
        """The separate datasets that this entry stands for, by name; empty if it is one."""
        return {}

    @classmethod
    def recognises(cls, path: Path) -> bool:
        """Whether this file or folder has this plugin's layout.

        Look at names and headers only. An error counts as "no".
        """
        return False

    @classmethod
    def describe(cls, path: Path) -> Description:
        """What a recognised file holds. By default it is loaded, with no other key, and listed."""
        dataset = cls(path=path)  # type: ignore[call-arg]
        first = next(iter(dataset.members().values()), dataset)
        return describe_source(first.load(Request()))

    @classmethod
    def keys_for_new_file(cls, keys: dict[str, Any], columns: list[str]) -> dict[str, Any]:
        """A model's dataset keys, for a file to predict that need have only these trial columns."""
        return keys
