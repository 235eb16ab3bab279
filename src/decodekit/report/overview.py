"""The results in brief: one line per row, and one sentence for the whole."""

import numpy as np
import pandas as pd

from decodekit.core.results.results import ALL_DATASETS, NAME_COLUMNS, STATISTICS, Results
from decodekit.report.rows import NOT_NAMES, row_label, shown

MOST_LINES_PER_ROW = 6
TIME_ENDINGS = ("t_start", "t_stop")
ONSET = "onset (s)"
P_TITLES = {"p": "p", "p_corrected": "corrected p"}


def brief(results: Results) -> pd.DataFrame:
    """What a person reads first: of several recordings their mean, of a course its peak."""
    parts = []
    for analysis in results.summary["analysis"].unique():
        table = results.at_a_glance(analysis)
        names = results.naming(table)
        if primary := results.primary_metric(analysis):
            metrics = results.record["metrics"][analysis]
            if _has_courses(table, primary):
                parts.append(_with_onsets(results, _peaks(results, table, primary)))
                further = [*metrics["listed"], *metrics.get("own", ())]
                parts += [_peaks(results, table, name) for name in further if name != primary]
            else:
                parts.append(_one_test_each(table[table["metric"].isin(metrics["shown"])]))
        else:
            lines = table.groupby([*names, "metric"], dropna=False)["mean"].transform("size")
            few = table[lines <= MOST_LINES_PER_ROW]
            parts.append(
                few if len(few) else table.groupby(names, dropna=False).head(MOST_LINES_PER_ROW)
            )
    table = pd.concat(parts, ignore_index=True)
    if "n" in table and "sem" in table:
        means = table["n"].map("mean of {:.0f}".format, na_action="ignore").astype(object)
        name = table["dataset"]
        is_all = (name == ALL_DATASETS) | name.str.startswith(f"{ALL_DATASETS} like ")
        means += name.str.removeprefix(ALL_DATASETS).where(is_all, " in " + name)
        table = table.assign(dataset=means.fillna(table["dataset"])).drop(columns=["n", "sem"])
    return table


def _course_names(table: pd.DataFrame) -> list[str]:
    """The columns that tell time courses apart: the row's, and those of an analysis's problems."""
    return [name for name in table if name not in NOT_NAMES and not name.endswith(TIME_ENDINGS)]


def _peaks(results: Results, table: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Each row's best window, without the p and the interval that ignore its being the best."""
    label, lines = table["analysis"].iloc[0], table[table["metric"] == metric]
    merits = lines.assign(mean=results.merits(label, metric, lines).fillna(-np.inf))
    best = merits.groupby(_course_names(table), sort=False, dropna=False)["mean"].idxmax()
    peaks = table.loc[best].drop(columns=["p", "ci_low", "ci_high"], errors="ignore")
    word = "peak" if results.metric(label, metric).sign > 0 else "least"
    is_two_sided = results.record["metrics"][label].get("two_sided")
    return peaks.assign(metric=f"{'most extreme' if is_two_sided else word} {metric}")


def _has_courses(table: pd.DataFrame, metric: str) -> bool:
    return bool(table[table["metric"] == metric].duplicated(_course_names(table)).any())


def _one_test_each(table: pd.DataFrame) -> pd.DataFrame:
    """With `p` alone where that is all that the corrected one is."""
    if "p" in table and "p_corrected" in table and not (table["p_corrected"] > table["p"]).any():
        return table.drop(columns="p_corrected")
    return table


def overview(results: Results) -> pd.DataFrame:
    """`brief` as text, without the columns that say nothing. Controls come last."""
    table = brief(results).sort_values("uses_test_labels", kind="stable")
    text = _named(results, table)
    for prefix, title in (("", "window (s)"), ("test_", "tested (s)")):
        if f"{prefix}t_stop" in table:
            text[title] = _ranges(table[f"{prefix}t_start"], table[f"{prefix}t_stop"], "g")
    known = (*NAME_COLUMNS, *STATISTICS, *results.record["each"], "metric", "uses_test_labels")
    for name in table.columns.difference(known, sort=False):
        if not name.endswith(TIME_ENDINGS):
            text[name] = table[name].map(shown, na_action="ignore")
    text["metric"] = table["metric"].str.replace("_", " ")
    text["mean"] = table["mean"].map("{:.3f}".format)
    if "ci_low" in table:
        text["95% CI"] = _ranges(table["ci_low"], table["ci_high"], ".3f")
    if "chance" in table:
        text["chance"] = table["chance"].map("{:.3f}".format, na_action="ignore")
    for name, title in P_TITLES.items():
        if name in table:
            text[title] = table[name].map("{:.3g}".format, na_action="ignore")
    text["note"] = table["uses_test_labels"].map({True: "control: uses test labels"})
    return text.dropna(axis=1, how="all").fillna("")


def differences(results: Results) -> pd.DataFrame:
    """As text, the differences between rows, of analyses that give one score per row."""
    parts = []
    if (comparisons := results.cores_table("comparisons")) is None:
        return pd.DataFrame()
    comparisons = pd.concat(
        [comparisons, results.cores_table("subject_comparisons")], ignore_index=True
    )
    for label, table in comparisons.groupby("analysis", sort=False):
        glance, primary = results.at_a_glance(label), results.primary_metric(label)
        has_axes = glance[glance["metric"] == primary].duplicated(results.naming(glance)).any()
        if primary and not has_axes:
            is_shown = table["dataset"].isin(glance["dataset"])
            lines = table[is_shown & (table["metric"] == primary)]
            facts = results.metric(label, primary)
            parts.append(lines.assign(metric=facts.words + ", lower is better" * (facts.sign < 0)))
    if not parts:
        return pd.DataFrame()
    table = pd.concat(parts)
    columns = {
        "minus": table["against"],
        "metric": table["metric"],
        **_tests(table),
        "difference": table["difference"].map("{:+.3f}".format),
        "95% CI": _ranges(table["ci_low"], table["ci_high"], "+.3f"),
        "corrected p": table["p_corrected"].map("{:.3g}".format),
    }
    return _named(results, table).assign(**columns).fillna("")


def _tests(table: pd.DataFrame) -> dict[str, pd.Series]:
    """What is one observation, unless it is a fold throughout. Older results do not say."""
    if "over" not in table or ((table["over"] == "folds") & table["paired"]).all():
        return {}
    return {"over": table["over"] + table["paired"].map({True: ", paired", False: ""})}


def headline(results: Results) -> str:
    """The best decoding result against chance; empty if nothing was decoded."""
    for label in results.summary["analysis"].unique():
        if primary := results.primary_metric(label):
            break
    else:
        return ""
    table, metric = results.at_a_glance(label), results.metric(label, primary)
    table = table[(table["metric"] == primary) & ~table["uses_test_labels"]].dropna(subset="mean")
    if table.empty:
        return ""
    best = table.loc[results.merits(label, primary, table).idxmax()]
    own = [name for name in _course_names(table) if name not in results.naming(table)]
    columns = dict.fromkeys([*results.varying(table), "decoder", *own])
    style = ".1%" if metric.is_share else "#.3g"
    sentence = f"{metric.title} {best['mean']:{style}} against {best['chance']:{style}} by chance"
    sentence += ", where lower is better" * (metric.sign < 0)
    facts = [name for name in [row_label(best[list(columns)].to_dict())] if name != "none"]
    if pd.notna(best.get("n")):
        facts.append(f"mean over {best['n']:.0f} sessions")
    if pd.notna(best.get("t_stop")):
        facts.append(f"{best['t_start']:g} to {best['t_stop']:g} s")
    has_several = table.duplicated(results.naming(table)).any()
    p = "p_corrected" if has_several or "p" not in table else "p"
    if pd.notna(best.get(p)):
        facts.append(f"{P_TITLES[p]} = {best[p]:.3g}")
    sentences = [f"{sentence} ({'; '.join(facts)})." if facts else f"{sentence}."]
    sentences += [_over_subjects(results, best, style, p), drift_warning(results, best["dataset"])]
    if len(table) > 1:
        which = "most extreme" if results.record["metrics"][label].get("two_sided") else "best"
        sentences.append(f"This is the {which} of {len(table)} results, so it is optimistic.")
    return " ".join(filter(None, sentences))


def _over_subjects(results: Results, line: pd.Series, style: str, p: str) -> str:
    """What a mean over sessions says of subjects."""
    if pd.isna(line.get("n")):
        return ""
    if (table := results.cores_table("subject_group")) is not None:
        keys = [name for name in table if name not in NOT_NAMES and pd.notna(line.get(name))]
        for _, own in table[
            (table[[*keys, "metric"]] == line[[*keys, "metric"]]).all(axis=1)
        ].iterrows():
            test = f", {P_TITLES[p]} = {own[p]:.3g}" if pd.notna(own.get(p)) else ""
            return f"Over their {own['n']:.0f} subjects it is {own['mean']:{style}}{test}."
    datasets = results.record["datasets"]
    subjects = {one.get("subject") for one in datasets if one.get("sessions") == line["dataset"]}
    return "They are all of one subject." if len(subjects) == 1 and all(subjects) else ""


def drift_warning(results: Results, dataset: str | None = None) -> str:
    """If the labels follow the clock: in this dataset or set of sessions, by default in any."""
    datasets = results.record["datasets"]
    for one in datasets:
        if one.get("confound") and dataset in (None, one["dataset"], one["sessions"]):
            where = f" in {one['dataset']}" * (len(datasets) > 1 and dataset != one["dataset"])
            return f"Slow drift may explain the score, because {one['confound']}{where}."
    return ""


def _with_onsets(results: Results, peaks: pd.DataFrame) -> pd.DataFrame:
    if (latency := results.cores_table("latency")) is None:
        return peaks
    names = [*results.naming(latency), *(n for n in _course_names(peaks) if n in latency)]
    names = list(dict.fromkeys(names))
    text = latency["onset"].map(shown, na_action="ignore").astype(object)
    onsets = latency[names].assign(**{ONSET: text.fillna(latency.get("onset_note", ""))})
    if set(names) <= set(peaks):
        peaks = peaks.merge(onsets, "left", names)
    if "n" in peaks:  # the test across sessions is of clusters, whose edges are no onsets
        peaks.loc[peaks["n"].notna(), ONSET] = "by dataset, in latency.csv"
    return peaks


def _named(results: Results, table: pd.DataFrame) -> pd.DataFrame:
    """The naming columns that say something, as text."""
    text = pd.DataFrame(index=table.index)
    for name in results.naming(table):
        is_idle = name in ("selector", "denoiser", "decoder") and (table[name] == "none").all()
        if not is_idle and (name != "dataset" or results.summary[name].nunique() > 1):
            text[name] = table[name].map(shown, na_action="ignore")
    return text.dropna(axis=1, how="all")


def _ranges(low: pd.Series, high: pd.Series, style: str) -> list[str | None]:
    return [
        None if pd.isna(a) else f"{a:{style}} to {b:{style}}"
        for a, b in zip(low, high, strict=True)
    ]
