"""Where a dataset comes from."""

from dataclasses import dataclass

from decodekit.core.basics.fingerprint import canonical
from decodekit.core.data.request import Request
from decodekit.core.registry.choice import Choice
from decodekit.core.registry.document import Location
from decodekit.core.registry.expansion import Varied


@dataclass(frozen=True, eq=False)
class Source:
    """One dataset of a spec: a plugin, or None for trials given in Python, and what is asked."""

    choice: Choice | None
    request: Request
    label: str
    varied: Varied
    location: Location
    group: str = ""  # the name of an entry that has several sessions
    # Known once it is loaded:
    recording: str = ""  # equal for datasets cut from the same recording
    citation: str = ""
    n_samples: int | None = None  # of a trial in the file, if that holds trials
    memory: int = 0  # bytes at the peak of loading, if the dataset says

    def __str__(self) -> str:
        return " / ".join([self.label, *(f"{key}={value}" for key, value in self.varied.items())])

    def names_recording(self, key: str) -> bool:
        """Whether this key of a dataset says which recording it is, and not what is asked of it."""
        if key in Request.model_fields and key not in (self.choice.params if self.choice else ()):
            return False
        keys = self.choice.example.recording_keys if self.choice else None
        return keys is None or key in (*keys, "", "name", "type")

    def varies_recording(self, column: str) -> bool:
        """The same, of the results column of an `each`."""
        kind, own = [*column.split("."), ""][:2]
        return kind == "dataset" and self.names_recording(own)

    def asked(self, varied: Varied) -> str:
        """Equal for alternatives of `each` that differ only in which recording they read."""
        return canonical({k: v for k, v in varied.items() if not self.varies_recording(k)})
