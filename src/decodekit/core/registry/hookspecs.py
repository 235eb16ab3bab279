"""The hooks. Each maps names to classes, or to "module:Class" to import on first use."""

import pluggy

hookspec = pluggy.HookspecMarker("decodekit")
hookimpl = pluggy.HookimplMarker("decodekit")


@hookspec
def decodekit_datasets() -> None:
    """Subclasses of `dk.Dataset`."""


@hookspec
def decodekit_selectors() -> None:
    """Subclasses of `dk.Selector`."""


@hookspec
def decodekit_denoisers() -> None:
    """Subclasses of `dk.Denoiser`, or scikit-learn transformers."""


@hookspec
def decodekit_decoders() -> None:
    """Subclasses of `dk.Decoder`, or scikit-learn classifiers."""


@hookspec
def decodekit_analyses() -> None:
    """Subclasses of `dk.Analysis`."""


@hookspec
def decodekit_metrics() -> None:
    """Subclasses of `dk.Metric`."""
