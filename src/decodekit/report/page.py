"""Writes `report.html`, one file that needs no network, and the figures beside it."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context

from decodekit.core.results import Results
from decodekit.core.storage import write_text
from decodekit.errors import listing
from decodekit.report.figures import all_plots
from decodekit.report.methods import methods
from decodekit.report.overview import differences, headline, overview
from decodekit.report.rows import row_label, shown
from decodekit.report.style import RC, Plot

DPI = 130
MOST_TABLE_ROWS = 200


def write_page(results: Results) -> None:
    assert results.folder is not None
    (folder := results.folder / "figures").mkdir(exist_ok=True)
    table = overview(results)
    is_control = table.reindex(columns=["note"], fill_value="")["note"] != ""
    table = table.drop(columns="note", errors="ignore")
    environment = Environment(
        loader=PackageLoader("decodekit.report"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"listing": listing, "shown": shown, "row_label": row_label}
    page = environment.get_template("report.html").render(
        record=results.record,
        headline=headline(results),
        notes=results.notes,
        table=table[~is_control],
        controls=table[is_control],
        differences=differences(results),
        has_group="group" in results.tables,
        most_rows=MOST_TABLE_ROWS,
        figures=[_saved(plot, folder) for plot in all_plots(results)],
        methods=methods(results),
    )
    write_text(results.folder / "report.html", page)


def _saved(plot: Plot, folder: Path) -> dict[str, object]:
    png = folder / f"{plot.name}.png"
    with rc_context(RC):
        plot.figure.savefig(png, dpi=DPI, pil_kwargs={"compress_level": 3})
        plot.figure.set_layout_engine("none")  # laid out already
        plot.figure.savefig(
            folder / f"{plot.name}.svg", dpi=DPI, metadata={"Date": None, "Creator": None}
        )
    return {
        "name": plot.name,
        "caption": plot.caption,
        "width": round(100 * plot.figure.get_figwidth()),
        "png": b64encode(png.read_bytes()).decode(),
    }
