"""The size of a stage's input, from which it estimates the memory that it needs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Size:
    """Of one fit. Only a stacked decoder gets several windows or labelings at once."""

    trials: int
    channels: int
    bins: int
    classes: int  # of a continuous target, its dimensions
    itemsize: int = 4  # bytes of one value
    windows: int = 1
    labelings: int = 1
    bin: float | None = None  # in seconds

    @property
    def features(self) -> int:
        return self.channels * self.bins

    @property
    def bytes(self) -> int:
        """Of the whole input."""
        return self.windows * self.trials * self.features * self.itemsize

    @property
    def gram_bytes(self) -> int:
        """Of the smaller of features x features and trials x trials, in single precision."""
        return 4 * self.windows * min(self.trials, self.features) ** 2
