from dataclasses import field
from typing import Annotated, Any

from pydantic import Field

from decodekit.core.decoding import Decoding
from decodekit.core.parameters import plugin
from decodekit.plugins.analyses._conditions import AcrossConditions

Filters = Annotated[dict[str, Any], Field(min_length=1)]


@plugin
class Transfer(AcrossConditions, Decoding):
    """Trains on some trials and tests on others: across contrast, position or day."""

    train: Filters = field()
    test: Filters = field()
