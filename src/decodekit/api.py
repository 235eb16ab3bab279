"""The functions behind `import decodekit as dk`."""

import warnings
from collections.abc import Mapping, Sequence
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from decodekit.core.basics.device import checked_device
from decodekit.core.data.info import TargetKind
from decodekit.core.registry.choice import Choice
from decodekit.core.registry.document import Document, as_mapping
from decodekit.core.results import results as _results
from decodekit.core.running.plan import Plan
from decodekit.core.running.run import Progress, execute
from decodekit.core.spec.loading import Loader
from decodekit.core.spec.spec import Spec
from decodekit.errors import DecodekitError, JobsFailed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from decodekit.core.model.model import Model

SpecLike = str | PathLike | Mapping[str, Any]


class Results(_results.Results):
    """A run's tables (`summary`, `scores`, `predictions`, `tables`), and its figures."""

    def plot(self, name: str = "") -> "list[Figure]":
        """The report's figures; with `name`, those whose name starts with it."""
        from decodekit.report.figures import figures_named

        return figures_named(self, name)

    def __repr__(self) -> str:
        from decodekit.report.overview import drift_warning, overview

        return f"{overview(self).to_string(index=False)}\n{drift_warning(self)}".rstrip("\n")

    def _repr_html_(self) -> str:
        from decodekit.report.overview import drift_warning, overview

        return overview(self).to_html(index=False) + escape(drift_warning(self))


def validate(
    spec: SpecLike, *, data: Any = None, overrides: Sequence[str] = (), device: str = "cpu"
) -> Plan:
    """Check a spec and its data, and plan the run without fitting anything."""
    parsed = Spec(Document.read(spec, overrides), has_data=data is not None)
    return Plan(parsed, data, checked_device(device))


def run(
    spec: SpecLike | Plan,
    out: str | PathLike | None = None,
    *,
    data: Any = None,
    overrides: Sequence[str] = (),
    jobs: int | None = None,
    device: str | None = None,
    scheduler: Any = None,
    client: Any = None,
    report: bool = True,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Results:
    """Run a spec, given as a path or a dict, or the plan that `validate` made of one.

    out: the folder to write to and resume from; without it nothing is written.
    data: `Trials`, a `Recording` or MNE Epochs, in place of the spec's file; or several in a
        dict or list.
    overrides: such as `["dataset.bin=0.02"]`.
    jobs: how many cores to use; by default all. The numbers do not depend on it.
    scheduler, client: a Dask scheduler's address, or a `distributed.Client`.
    report: whether to write `report.html` and the figures into `out`.
    overwrite: whether to replace a different run's results in `out`.
    """
    if not isinstance(spec, Plan):
        plan = validate(spec, data=data, overrides=overrides, device=device or "cpu")
    elif data is not None or overrides or device not in (None, spec.studies[0].device):
        raise DecodekitError(
            "a plan has its `data`, `overrides` and `device` already; give them to `dk.validate`"
        )
    else:
        plan = spec
    try:
        results = execute(
            plan,
            None if out is None else Path(out),
            jobs=jobs,
            scheduler=scheduler or client,
            overwrite=overwrite,
            progress=progress,
            finish=write_report if report else None,
        )
    except JobsFailed as failure:
        failure.results = failure.results and Results(**vars(failure.results))
        raise
    return Results(**vars(results))


def read_results(folder: str | PathLike) -> Results:
    """The results that a run wrote."""
    return Results.read(folder)


def write_report(results: _results.Results) -> Path | None:
    """Write `report.html` and `figures/` beside saved results; say where edited ones went."""
    from decodekit.report.page import write_page

    return write_page(results)


def load(source: SpecLike | Sequence | None = None, /, **keys: Any) -> Any:
    """The data of a file, a simulator's name or a mapping, with a spec's dataset keys.

    Several sessions, as of a glob or a list of files, come as a dict by name, which `run` takes.
    """
    given = dict(source) if isinstance(source, Mapping) else {}
    if isinstance(source, str | PathLike):
        is_file = "type" in keys or Path(source).exists() or "*" in str(source)
        given = {"path": str(source)} if is_file else as_mapping(str(source), "dataset")
    elif isinstance(source, Sequence):
        given = {"path": list(map(str, source))}
    loader = Loader(Spec(Document.read({"dataset": given | keys})))
    loaded = loader.sources(seed=0)
    for empty in loader.empty:
        warnings.warn(f"Skipped {empty.source}: {empty.reason}", stacklevel=2)
    if len(loaded) == 1 and (not loader.empty or loaded[0][0].request.pseudo_population):
        return loaded[0][1]
    return {str(one): trials for one, trials in loaded}


def inspect(path: str | PathLike | Sequence) -> Any:
    """What a data file holds, or the files of a glob or folder. Print it; `spec` is a starter."""
    from decodekit.core.spec.survey import survey

    return survey(path)


def fit(
    spec: SpecLike, *, data: Any = None, overrides: Sequence[str] = (), device: str = "cpu"
) -> "Model":
    """Fit a spec of exactly one row on its trials, with none held out."""
    from decodekit.core.model.fitting import fit_model

    parsed = Spec(Document.read(spec, overrides), has_data=data is not None)
    return fit_model(parsed, data, checked_device(device))


def decoder(name: str, /, **parameters: Any) -> Any:
    """A decoder by name, as a scikit-learn classifier; or as a regressor, if it is only that."""
    return _estimator("decoder", name, parameters)


def regressor(name: str, /, *, series: bool = False, **parameters: Any) -> Any:
    """A decoder by name, as a scikit-learn regressor of trials or, with `series`, of bins."""
    from decodekit.core.stages.regressors import Regressor

    estimator = _estimator("decoder", name, parameters, "series" if series else "values")
    if not isinstance(estimator, Regressor):
        raise DecodekitError(f"{name} decodes classes only")
    return estimator


def denoiser(name: str, /, **parameters: Any) -> Any:
    """A denoiser by name, as a scikit-learn transformer."""
    return _estimator("denoiser", name, parameters)


def selector(name: str, /, **parameters: Any) -> Any:
    """A selector by name, as a scikit-learn transformer."""
    return _estimator("selector", name, parameters)


def _estimator(
    kind: str, name: str, parameters: dict[str, Any], target: TargetKind = "classes"
) -> Any:
    choice = Choice.of(kind, name, parameters)
    if choice.tuned:
        raise DecodekitError("`tune` works in a spec; round an estimator, use GridSearchCV")
    return choice.for_target(target).build()
