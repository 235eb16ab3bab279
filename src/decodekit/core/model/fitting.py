"""Fits a spec's one row as a run would, but with no trial held out."""

from typing import Any

from decodekit.core.basics.fingerprint import jsonable
from decodekit.core.evaluation.fitting import Fitter
from decodekit.core.evaluation.pipeline import Seeds
from decodekit.core.evaluation.tuning import best_candidates
from decodekit.core.model.kinds import model_of
from decodekit.core.model.model import Model
from decodekit.core.model.new_trials import Layout
from decodekit.core.registry.choice import Choice, is_plain
from decodekit.core.registry.discovery import suggested_decoder
from decodekit.core.running.plan import SMALLER
from decodekit.core.spec.loading import Loader
from decodekit.core.spec.spec import Spec
from decodekit.errors import DecodekitError
from decodekit.io.limits import require


def fit_model(spec: Spec, data: Any, device: str) -> Model:
    pipeline = spec.pipelines[0]
    with spec.document.at(()):
        separate = [source for source in spec.sources if not source.request.pseudo_population]
        _expect_one(len(spec.settings) * len(spec.pipelines) * len(separate))
        if pipeline.decoder is None:
            raise DecodekitError(f"a model needs a decoder, such as `{suggested_decoder()}`")
        if pipeline.uses_test_labels:
            raise DecodekitError("this row uses test labels: it is a control, and cannot predict")
        study, *others = Loader(spec, data).studies(device)
        _expect_one(1 + len(others))
        pipeline, info = pipeline.for_target(study.target_kind), study.info(study.whole)
        pipeline.check(info)
        require(pipeline.memory(study.size(study.whole), info), "the fit", SMALLER)
    with spec.document.at(("cv",)):
        split = study.splitter.unsplit()
    (fold,), seeds, labels = split.folds, Seeds(study.seed), study.target.values
    fitter = Fitter(study, study.trials.data, seeds, calibration=split.calibration)
    if pipeline.is_tuned:
        with spec.document.at(("metrics",)):
            scorer = study.metrics.scorer(study.target, pipeline.given_outputs, [split])
        (pipeline,) = best_candidates(
            fitter, scorer, pipeline, [study.whole], fold.train, study.target.encoded
        )
    assert pipeline.decoder
    if study.target_kind == "series":
        chain, decoder, _ = fitter.fit_series(pipeline, fold, study.target.encoded, {})
    else:
        chain, X = fitter.upstream(pipeline, study.whole, fold, labels)
        decoder = pipeline.decoder.build(seeds.of(pipeline.decoder))
        decoder.fit(X, labels[fold.train], chain.info)
    entries: list[dict[str, Any]] = [
        {"kind": c.plugin.kind, "package": c.plugin.package, "version": c.plugin.version}
        | {"type": c.plugin.name, "parameters": _stored(c, seeds)}
        | ({} if c.estimator is None else {"is_object": True})
        for c in pipeline.choices
    ]
    entries[-1]["target"] = study.target_kind
    return model_of(chain.stages, decoder, entries, Layout.of(study.source, study.trials))


def _stored(choice: Choice, seeds: Seeds) -> dict[str, Any]:
    """With the plain defaults written out, so that a later change to one leaves the model alone."""
    defaults = {name: value for name, value in choice.resolved().items() if is_plain(value)}
    del defaults["type"]
    return jsonable(defaults | choice.parameters(seeds.of(choice)))


def _expect_one(rows: int) -> None:
    if rows > 1:
        raise DecodekitError(
            f"a model is one row, but this spec has {rows}; choose one dataset, selector, "
            "denoiser and decoder, with no `each`"
        )
