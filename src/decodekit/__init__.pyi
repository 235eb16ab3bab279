from . import testing
from .api import (
    Results,
    decoder,
    denoiser,
    fit,
    inspect,
    load,
    read_results,
    run,
    selector,
    validate,
)
from .core.analysis import Analysis, Findings
from .core.data.dataset import Dataset, Request, Signal, Spikes
from .core.estimators import Decoder, Denoiser, LikelihoodDecoder, ScoringDecoder, Selector
from .core.hookspecs import hookimpl
from .core.info import Info
from .core.linear import LinearDecoder
from .core.model import Model, load_model
from .core.size import Size
from .core.trials import Trials
from .core.units import Seconds
from .errors import DecodekitError, JobsFailed, Unsuitable

__version__: str
__all__ = [
    "Analysis",
    "Dataset",
    "DecodekitError",
    "Decoder",
    "Denoiser",
    "Findings",
    "Info",
    "JobsFailed",
    "LikelihoodDecoder",
    "LinearDecoder",
    "Model",
    "Request",
    "Results",
    "ScoringDecoder",
    "Seconds",
    "Selector",
    "Signal",
    "Size",
    "Spikes",
    "Trials",
    "Unsuitable",
    "decoder",
    "denoiser",
    "fit",
    "hookimpl",
    "inspect",
    "load",
    "load_model",
    "read_results",
    "run",
    "selector",
    "testing",
    "validate",
]
