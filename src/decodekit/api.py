"""The functions behind `import decodekit as dk`."""

from os import PathLike
from typing import Any

from decodekit.core.spec.choice import Choice


def decoder(name: str, /, **parameters: Any) -> Any:
    """A decoder by name, as a scikit-learn classifier."""
    return Choice.of("decoder", name, parameters).build()


def denoiser(name: str, /, **parameters: Any) -> Any:
    """A denoiser by name, as a scikit-learn transformer."""
    return Choice.of("denoiser", name, parameters).build()


def selector(name: str, /, **parameters: Any) -> Any:
    """A selector by name, as a scikit-learn transformer."""
    return Choice.of("selector", name, parameters).build()


def load(source: str | PathLike, **keys: Any) -> Any:
    from decodekit.core.data.conform import conform
    from decodekit.core.spec.document import Document
    from decodekit.core.spec.model import Spec, _as_mapping

    (s,) = Spec(Document.read({"dataset": _as_mapping(str(source), "dataset") | keys})).sources
    return conform(s.choice.build().load(s.request), s.request)
