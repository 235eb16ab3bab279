from collections.abc import Iterator

from decodekit import Decoding, Plot, Results, Study, plugin
from decodekit.plugins.analyses._conditions import AcrossConditions

# Larger tables would take longer to write than the decoder takes to fit.
MOST_PATTERN_VALUES = 250_000


@plugin
class Score(AcrossConditions, Decoding):
    """Cross-validated scores in the whole window, or over a whole series.

    patterns: record linear decoders' weights and activation patterns; by default if classes x
        channels x bins is at most 250,000.
    """

    patterns: bool | None = None

    targets = ("classes", "values", "series")

    def keeps_weights(self, study: Study) -> bool:
        is_small = study.target.n_outputs * study.trials.data[0].size <= MOST_PATTERN_VALUES
        return is_small if self.patterns is None else self.patterns

    @classmethod
    def figures(cls, results: Results) -> Iterator[Plot]:
        from decodekit.plugins.analyses._figures import (
            circular_errors,
            confusion,
            electrodes,
            estimates,
            patterns,
        )

        yield from electrodes.draw(results)
        yield from estimates.draw(results)
        yield from circular_errors.draw(results)
        yield from confusion.draw(results)
        yield from patterns.draw(results)
