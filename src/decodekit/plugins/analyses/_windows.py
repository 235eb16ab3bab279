"""From seconds in a spec to windows of bins."""

from decodekit import DecodekitError, Decoding, Duration, Study, plugin


def bins_within(study: Study, duration: float, key: str, first: int = 0) -> int:
    """`duration` in bins, which must fit into the trials from bin `first` on."""
    count = study.n_bins(duration, key)
    if not 0 < count <= study.whole[1] - first:
        trials = study.trials
        message = (
            f"{key}: {duration:g} s does not fit into {trials.times[first]:g} to {trials.stop:g} s"
        )
        raise DecodekitError(message, key=key)
    return count


@plugin
class MovingWindow(Decoding):
    """A window that moves through the trial.

    width: of the window, in seconds; by default one bin.
    stride: between windows, in seconds; by default one bin.
    """

    width: Duration | None = None
    stride: Duration | None = None

    def windows(self, study: Study) -> list[tuple[int, int]]:
        width = bins_within(study, self.width or study.bin, "width")
        stride = bins_within(study, self.stride or study.bin, "stride")
        return [(start, start + width) for start in range(0, study.whole[1] - width + 1, stride)]


@plugin
class WholeOrMoving(MovingWindow):
    """The whole window, unless it is told to move.

    width, stride: in seconds, of a window that moves through the trial; the other is one bin
        by default. Without either, the whole window is used.
    """

    def windows(self, study: Study) -> list[tuple[int, int]]:
        return super().windows(study) if self.width or self.stride else [study.whole]
