from typing import Annotated

from pydantic import Field

from decodekit import DecodekitError, Decoding, Duration, Seconds, Study, plugin
from decodekit.plugins.analyses._conditions import AcrossConditions
from decodekit.plugins.analyses._windows import bins_within


@plugin
class Cumulative(AcrossConditions, Decoding):
    """Accuracy in windows that all begin at `start` and grow longer.

    start: in seconds; by default 0, or the first bin if the trials do not span 0.
    durations: in seconds; by default every whole number of bins.
    """

    start: Seconds | None = None
    durations: Annotated[list[Duration], Field(min_length=1)] | None = None

    def windows(self, study: Study) -> list[tuple[int, int]]:
        trials = study.trials
        study.bin  # noqa: B018 - refuses data without a time axis
        if self.start is None:
            first = int((trials.times >= 0).argmax())
        elif trials.start <= self.start < trials.stop:
            first = study.n_bins(self.start - trials.start, "start")
        else:
            message = f"start: {self.start:g} s is outside {trials.start:g} to {trials.stop:g} s"
            raise DecodekitError(message, key="start")
        lengths = {bins_within(study, d, "durations", first) for d in self.durations or []}
        return [(first, first + n) for n in sorted(lengths) or range(1, study.whole[1] - first + 1)]
