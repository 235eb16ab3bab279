from . import drawing, testing, tools
from .api import (
    Results,
    decoder,
    denoiser,
    fit,
    inspect,
    load,
    read_results,
    regressor,
    run,
    selector,
    validate,
)
from .core.analysis.analysis import Analysis, Findings
from .core.analysis.cross_validated import CrossValidated
from .core.analysis.decoding import Decoding
from .core.analysis.scored import Scored
from .core.basics.parameters import plugin
from .core.basics.units import Duration, Seconds
from .core.data.behaviour import Behaviour
from .core.data.dataset import Dataset
from .core.data.description import Description
from .core.data.info import Info
from .core.data.prediction import Prediction
from .core.data.recording import Recording
from .core.data.request import Request
from .core.data.size import Size
from .core.data.targets import Target
from .core.data.trials import Trials
from .core.data.uncut import Signal, Spikes
from .core.evaluation.pipeline import Pipeline
from .core.evaluation.problem import Problem
from .core.evaluation.study import HeldOut, Study
from .core.model.kinds import load_model
from .core.model.model import Model
from .core.registry.hookspecs import hookimpl
from .core.results.plot import Plot
from .core.stages.decoders import Decoder, LikelihoodDecoder, ScoringDecoder
from .core.stages.metric import Metric
from .core.stages.regressors import LinearRegressor, Regressor
from .core.stages.series import History, Lookahead, Series, SeriesDecoder
from .core.stages.stack import LinearReadout, Stack
from .core.stages.stacked import LinearDecoder, StackedDecoder
from .core.stages.stage import Stage
from .core.stages.transformers import Denoiser, Selector
from .core.stages.windowed import WindowTracker
from .errors import DecodekitError, JobsFailed, UnknownSeries, Unsuitable

__version__: str
__all__ = [
    "Analysis",
    "Behaviour",
    "CrossValidated",
    "Dataset",
    "DecodekitError",
    "Decoder",
    "Decoding",
    "Denoiser",
    "Description",
    "Duration",
    "Findings",
    "HeldOut",
    "History",
    "Info",
    "JobsFailed",
    "LikelihoodDecoder",
    "LinearDecoder",
    "LinearReadout",
    "LinearRegressor",
    "Lookahead",
    "Metric",
    "Model",
    "Pipeline",
    "Plot",
    "Prediction",
    "Problem",
    "Recording",
    "Regressor",
    "Request",
    "Results",
    "Scored",
    "ScoringDecoder",
    "Seconds",
    "Selector",
    "Series",
    "SeriesDecoder",
    "Signal",
    "Size",
    "Spikes",
    "Stack",
    "StackedDecoder",
    "Stage",
    "Study",
    "Target",
    "Trials",
    "UnknownSeries",
    "Unsuitable",
    "WindowTracker",
    "decoder",
    "denoiser",
    "drawing",
    "fit",
    "hookimpl",
    "inspect",
    "load",
    "load_model",
    "plugin",
    "read_results",
    "regressor",
    "run",
    "selector",
    "testing",
    "tools",
    "validate",
]
