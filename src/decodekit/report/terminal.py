"""What the command line prints."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Table

from decodekit.core.results.results import Results
from decodekit.core.running.plan import Plan
from decodekit.core.running.record import describe
from decodekit.core.running.run import Progress as OnProgress
from decodekit.errors import listing
from decodekit.io.limits import in_words, room
from decodekit.report.overview import differences, headline, overview
from decodekit.report.rows import row_label, shown, size_of, target_of

MOST_ROWS = 60
MOST_DIFFERENCES = 12


def print_table(table: pd.DataFrame) -> None:
    # Users' text stays text, and a pipe gets whole lines.
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = shutil.get_terminal_size().columns if console.is_terminal else 240
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for name in table.columns:
        grid.add_column(name, overflow="fold")
    for row in table.to_numpy():
        grid.add_row(*map(str, row))
    console.print(grid)


@contextmanager
def progress_bar() -> Iterator[OnProgress]:
    console = Console(stderr=True)
    columns = "fits", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def print_results(results: Results) -> None:
    table = overview(results)
    print_table(table.head(MOST_ROWS))
    if len(table) > MOST_ROWS:
        print(f"... and {len(table) - MOST_ROWS} more rows")
    if 0 < len(paired := differences(results)) <= MOST_DIFFERENCES:
        print()
        print_table(paired)
    lines = ["", headline(results), *results.notes]
    if any(dataset["simulated"] for dataset in results.record["datasets"]):
        lines.append("These results are from simulated data.")
    lines += _skipped([(one["row"], one["reason"]) for one in results.record["skipped"]])
    if reused := results.record["timings"]["jobs_reused"]:
        lines.append(f"Resumed: {reused} saved jobs were reused.")
    if results.folder and (earlier := results.record.get("earlier")):
        place = results.folder / earlier
        lines.append(f"Results from other code, or that you had edited, were moved to {place}.")
    print(*dict.fromkeys(lines), sep="\n")


def print_plan(plan: Plan) -> None:
    for study in plan.studies:
        data = describe(study, plan)
        name = row_label({"dataset": data["dataset"], **data["each"]})
        print(f"{name}: {size_of(data)}, {data['kind']}{', simulated' * data['simulated']}")
        classes = listing(f"{shown(one['label'])} ({one['trials']})" for one in data["classes"])
        print(f"  target: {target_of(data)}" if "target" in data else f"  classes: {classes}")
        for one in data["exclusions"]:
            print(f"  excluded {len(one['ids'])} {one['what']}s: {one['reason']}")
        for note in data["notes"]:
            print(f"  {note}")
    for line in _skipped(plan.left_out):
        print(line)
    fits = sum(job.task.fits for job in plan.jobs)
    print(f"Valid: {len(plan.rows):,} rows, {fits:,} fits in {len(plan.jobs):,} jobs.")
    held, job = plan.data_memory, plan.peak_memory
    loading = f" Loading takes about {in_words(plan.memory)}." * (plan.memory > held + job)
    print(f"Limit: {room()}.{loading}")
    print(
        f"Memory: {held / 1e6:,.1f} MB of data, "
        f"and about {job / 1e6:,.1f} MB a job, with the results."
    )


def _skipped(rows: list[tuple[str, str]]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for row, reason in rows:
        by_reason.setdefault(reason, []).append(row)
    return [
        f"Skipped {names[0]}{f' and {len(names) - 1} more' * (len(names) > 1)}: {reason}"
        for reason, names in by_reason.items()
    ]
