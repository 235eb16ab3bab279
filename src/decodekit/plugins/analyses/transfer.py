from collections.abc import Iterator
from dataclasses import field
from typing import Annotated, Any

from pydantic import Field

from decodekit import Decoding, Plot, Results, plugin
from decodekit.plugins.analyses._conditions import AcrossConditions

Filters = Annotated[dict[str, Any], Field(min_length=1)]


@plugin
class Transfer(AcrossConditions, Decoding):
    """Trains on some trials and tests on others: across contrast, position or day."""

    train: Filters = field()
    test: Filters = field()

    targets = ("classes", "values", "series")

    @classmethod
    def figures(cls, results: Results) -> Iterator[Plot]:
        from decodekit.plugins.analyses._figures import circular_errors, confusion, estimates

        yield from estimates.draw(results)
        yield from circular_errors.draw(results)
        yield from confusion.draw(results)
