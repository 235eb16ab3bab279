"""Decode neural populations from one YAML file. Public names are imported on first use."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "api": "run validate load fit inspect decoder denoiser selector Results read_results",
    "core.analysis": "Analysis Findings",
    "core.data.dataset": "Dataset Request Signal Spikes",
    "core.estimators": "Decoder Denoiser Selector",
    "core.hookspecs": "hookimpl",
    "core.info": "Info",
    "core.linear": "LinearDecoder",
    "core.model": "Model load_model",
    "core.trials": "Trials",
    "core.units": "Seconds",
    "errors": "DecodekitError JobsFailed Unsuitable",
}
_MODULE_OF = {name: module for module, names in _HOMES.items() for name in names.split()}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'decodekit' has no attribute {name!r}")
    return getattr(import_module(f"decodekit.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
