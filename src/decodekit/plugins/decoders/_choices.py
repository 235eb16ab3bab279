from typing import Any


def choices_table(chosen: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """What a decoder settled for itself, as its `tables`."""
    return {"choices": {"parameter": list(chosen), "value": list(chosen.values())}}
