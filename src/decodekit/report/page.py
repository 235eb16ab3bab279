"""Writes `report.html`, one file that needs no network, and the figures beside it."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context

from decodekit.core.results.own_files import REPORT, OwnFiles
from decodekit.core.results.plot import Plot
from decodekit.core.results.results import Results
from decodekit.errors import listing
from decodekit.report.figures import all_plots
from decodekit.report.methods import methods
from decodekit.report.overview import differences, headline, overview
from decodekit.report.rows import row_label, shown, size_of, target_of
from decodekit.report.style import RC

DPI = 130
MOST_TABLE_ROWS = 200


def write_page(results: Results) -> Path | None:
    """Returns where files that the user had edited were moved, if there were any."""
    assert results.folder is not None
    own, (plots, undrawn) = OwnFiles(results.folder), all_plots(results)
    files = {f"figures/{plot.name}.{suffix}" for plot in plots for suffix in ("png", "svg")}
    own.refuse_foreign([REPORT, *sorted(files)])
    table = overview(results)
    is_control = table.reindex(columns=["note"], fill_value="")["note"] != ""
    table = table.drop(columns="note", errors="ignore")
    environment = Environment(
        loader=PackageLoader("decodekit.report"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"listing": listing, "shown": shown, "row_label": row_label}
    environment.filters |= {"size_of": size_of, "target_of": target_of}
    page = environment.get_template("report.html").render(
        record=results.record,
        headline=headline(results),
        notes=results.notes,
        undrawn=undrawn,
        table=table[~is_control],
        controls=table[is_control],
        differences=differences(results),
        has_group=results.cores_table("group") is not None,
        has_subjects=results.cores_table("subject_group") is not None,
        most_rows=MOST_TABLE_ROWS,
        figures=[_saved(plot, own) for plot in plots],
        methods=methods(results),
    )
    with own.writing(REPORT) as path:
        path.write_text(page, encoding="utf-8")
    own.remove(set(own.names("figures/")) - files)
    return own.aside


def _saved(plot: Plot, own: OwnFiles) -> dict[str, object]:
    with rc_context(RC), own.writing(f"figures/{plot.name}.png") as path:
        plot.figure.savefig(path, format="png", dpi=DPI, pil_kwargs={"compress_level": 3})
        png = path.read_bytes()
    plot.figure.set_layout_engine("none")  # laid out already
    with rc_context(RC), own.writing(f"figures/{plot.name}.svg") as path:
        plot.figure.savefig(path, format="svg", dpi=DPI, metadata={"Date": None, "Creator": None})
    return {
        "name": plot.name,
        "caption": plot.caption,
        "width": round(100 * plot.figure.get_figwidth()),
        "png": b64encode(png).decode(),
    }
