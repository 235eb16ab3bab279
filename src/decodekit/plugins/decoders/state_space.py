"""A forward filter with learnt dynamics."""

from typing import Annotated, Any

from pydantic import Field, NonNegativeInt

from decodekit import Series, SeriesDecoder, Size, plugin
from decodekit.plugins._numerics.tracking.filtering import FilterTracker, filter_memory, fit_filter
from decodekit.plugins.decoders._choices import choices_table


@plugin
class StateSpace(SeriesDecoder):
    """A filter over states of the target and its context, with learnt transitions and tuning.

    It gives a posterior in each bin, whose mean is the estimate. Counts are taken to be Poisson,
    and other signals Gaussian.

    states: how many; by default one for every 20 training bins, from 16 to 128.
    random_state: seeds the placing of the states.
    """

    citation = "after Brown et al. 1998, J Neurosci 18:7411"

    states: Annotated[int, Field(ge=2, le=2000)] | None = None
    random_state: NonNegativeInt = 0

    gives_posteriors = True

    def memory(self, size: Size) -> int:
        return filter_memory(size.trials, size.channels, size.classes)

    def fit_series(self, series: Series) -> None:
        self.filter_ = fit_filter(
            series.activity,
            series.points,
            series.starts,
            bin=self.bin_,
            is_counts=series.are_counts,
            seed=self.random_state,
            n_states=self.states,
        )
        self.places_ = self.filter_["places"]

    def tracker(self, lanes: int) -> FilterTracker:
        return FilterTracker(self.filter_, lanes)

    def tables(self) -> dict[str, dict[str, Any]]:
        return choices_table(self.filter_["choices"])
