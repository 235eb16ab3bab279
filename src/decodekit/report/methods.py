"""A methods paragraph, written from the run's record."""

from typing import Any

from decodekit.core.results.results import Results
from decodekit.report.rows import is_series, shown

ROLES = {
    "selector": "Channels were selected by",
    "preprocess": "All trials were preprocessed by",
    "denoiser": "Denoising was by",
    "decoder": "Decoding was by",
    "analysis": "The analysis was",
    "metrics": "Predictions were scored by",
}
KEYS = {
    "label": "The label was {}.",
    "target": "The target was {}.",
    "align": "Trials were aligned on {}.",
    "during": "Only bins that passed the filter {} were trained on and scored.",
}
IDLE_IF_OFF = ("lookahead", "two_sided", "models", "shuffles", "keep_selectivity")
INTERVAL_SOURCE = "Nadeau and Bengio 2003, Mach Learn 52:239"


def methods(results: Results) -> str:
    record = results.record
    sentences = [_data(record["datasets"])]
    for key, words in KEYS.items():
        values = dict.fromkeys(_named(d[key]) for d in record["entries"]["dataset"] if d.get(key))
        is_uncut = not any(d.get("window") for d in record["entries"]["dataset"])
        if values and not (key == "align" and is_uncut and any(map(is_series, record["datasets"]))):
            sentences.append(words.format(" or ".join(values)))
    if not all(dataset["simultaneous"] for dataset in record["datasets"]):
        sentences.append(
            "In pseudo-populations, trials of different sessions were paired at random within "
            "conditions, without replacement, and anew in each repeat."
        )
    for kind, lead in ROLES.items():
        if used := [
            _method(m, record["entries"][kind]) for m in record["methods"] if m["kind"] == kind
        ]:
            sentences.append(f"{lead} {'; '.join(used)}.")
    has_stages = any(m["kind"] in ("selector", "preprocess", "denoiser") for m in record["methods"])
    if has_stages and any("target" in dataset for dataset in record["datasets"]):
        sentences.append("Any stage that learns from classes got ranges of the target as classes.")
    sentences += dict.fromkeys(_folds(d) for d in record["datasets"] if d["folds"])
    if "ci_low" in results.summary:
        facts = (one for metrics in record["metrics"].values() for one in metrics["facts"])
        by_fold = ", ".join(dict.fromkeys(one["name"] for one in facts if one["by_fold"]))
        exception = f" ({by_fold}: the mean over folds)" if by_fold else ""
        sentences.append(
            f"Scores are of pooled out-of-fold predictions{exception}, and confidence intervals "
            f"allow for overlapping training sets ({INTERVAL_SOURCE})."
        )
    if "null_mean" in results.summary:
        sentences.append(
            "Where labels were clustered in time, scores were also compared with those of the same "
            "predictions against the labels of neighbouring trials."
            if all(dataset["classes"] for dataset in record["datasets"])
            else "Scores were also compared with those of the same predictions against the "
            "target's values at neighbouring times."
        )
    sentences += _tests(results)
    if results.cores_table("group") is not None:
        sentences.append(
            "Across sessions, scores were tested against chance by sign flips (over time, in "
            "a cluster test), and against each other by Holm-corrected t tests: paired, or for "
            "different sessions Welch's."
        )
    if results.cores_table("subject_group") is not None:
        sentences.append("The same was done across subjects, with each one's sessions averaged.")
    versions = ", ".join(f"{name} {version}" for name, version in record["versions"].items())
    return " ".join([*sentences, f"Software: {versions}."])


def _tests(results: Results) -> list[str]:
    record, summary = results.record, results.summary
    tested = summary.loc[summary["p"].notna(), "analysis"].unique() if "p" in summary else ()
    nulls = " or ".join(dict.fromkeys(map(_null, record["datasets"])))
    usual = f"For p values {nulls} and every stage that uses them was refitted."
    sentences = {
        sentence: None
        for label in tested
        for sentence in record["metrics"][label].get("nulls", [""])
    }
    formula = "p = (b + 1) / (n + 1), where b of n permutations scored at least as well"
    if any(record["metrics"][label].get("two_sided") for label in tested):
        formula += "; a two-sided p is twice the smaller of the two tails'"
    return [*(one or usual for one in sentences), f"Throughout, {formula}."] * bool(sentences)


def _named(value: Any) -> str:
    return " and ".join(map(str, value)) if isinstance(value, list) else str(value)


def _null(dataset: dict[str, Any]) -> str:
    if dataset.get("shifts"):
        return "the target's values were shifted circularly in time within stretches of each fold"
    subject = "the target's values" if "target" in dataset else "the labels"
    return f"{subject} were permuted" + " among neighbours in time" * bool(
        dataset.get("follows_time")
    )


def _data(datasets: list[dict[str, Any]]) -> str:
    def span(values: list) -> str:
        return (
            shown(values[0])
            if min(values) == max(values)
            else f"{shown(min(values))} to {shown(max(values))}"
        )

    first = datasets[0]
    kind = "simulated " if any(d["simulated"] for d in datasets) else ""
    subject = f"The {kind}data" if len(datasets) == 1 else f"Each of {len(datasets)} {kind}datasets"
    n_rows = span([d.get("target", {}).get("values", d["shape"][0]) for d in datasets])
    rows = "trials"
    if all(map(is_series, datasets)):
        rows = f"scored bins of {span([d['bin'] * 1000 for d in datasets])} ms"
    elif all(d["classes"] for d in datasets):
        rows = f"trials in {span([len(d['classes']) for d in datasets])} classes"
    text = f"{subject} had {n_rows} {rows}, and {span([d['shape'][1] for d in datasets])} channels"
    if first["window"] and all(
        (d["bin"], d["window"]) == (first["bin"], first["window"]) for d in datasets
    ):
        text += " from {:g} to {:g} s in {:g} ms bins".format(*first["window"], first["bin"] * 1000)
    sources = "; ".join(filter(None, dict.fromkeys(d["citation"] for d in datasets)))
    return text + (f" ({sources})." if sources else ".")


def _method(method: dict[str, Any], entries: list[dict[str, Any]]) -> str:
    values: dict[str, dict[str, None]] = {}
    for entry in entries:
        idle = ["type", "name", "patterns", "evidence"]
        idle += [key for key in IDLE_IF_OFF if not entry.get(key)]
        idle += [] if entry.get("train") or entry.get("across") else ["adapt"]
        idle += [] if entry.get("conditions") else ["most_dichotomies"]
        idle += [] if entry.get("permutations") else ["permutations", "correction"]
        for key, value in entry.items():
            if entry["name"] == method["label"] and key not in idle and value is not None:
                tuned = isinstance(value, dict) and "tune" in value
                text = f"{value['tune']} by nested cross-validation" if tuned else shown(value)
                values.setdefault(key, {})[text] = None
    settings = ", ".join(f"{key} {' or '.join(texts)}" for key, texts in values.items())
    details = "; ".join(filter(None, [method["summary"].rstrip("."), settings, method["citation"]]))
    return f"{method['label']} ({details})" if details else method["label"]


def _folds(dataset: dict[str, Any]) -> str:
    cv = dataset["cv"]
    text = f"Cross-validation {_dealing(dataset)}"
    if gap := dataset.get("gap") or (cv.get("gap") and f"{cv['gap']:g} s"):
        text += f", with {gap} on each side of the test data left out of training"
    text += f", repeated {cv['repeats']} times" if cv["repeats"] > 1 else ""
    text += f", with groups of {cv['group_by']} kept whole" if cv["group_by"] else ""
    text += ", with training classes subsampled to equal size" if cv["balance"] is True else ""
    if cv["balance"] and cv["balance"] is not True:
        text += (
            f", with all cells of the label and {_named(cv['balance'])} counting equally: by "
            "subsampling in training, by weights in testing, and in the null by permuting labels "
            "within those columns"
        )
    text += f", on {cv['per_class']} trials per class" if cv["per_class"] else ""
    rows = "bins" if is_series(dataset) else "trials"
    text += f" (seed {dataset['seed']}); every fitted stage saw training {rows} only"
    if cv["calibration"]:
        text += f", those before the decoder a separate {cv['calibration']:.0%} of the trials"
    return text + "."


def _dealing(dataset: dict[str, Any]) -> str:
    cv, count = dataset["cv"], dataset["folds"]
    if cv["folds"] == "loo" and not dataset.get("leaves_stretches_out"):
        return "left one out"
    if dataset["contiguous"]:
        return f"used {count} contiguous folds"
    if dataset.get("follows_time") and not cv["group_by"]:
        return f"used {count} stratified folds, filled from stretches of consecutive trials"
    return f"used {count} stratified, shuffled folds"
