"""The command line: parse, call the API, print. Imports wait until a command needs them."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

import decodekit as dk
from decodekit.errors import DecodekitError, JobsFailed

app = typer.Typer(
    help="Decode neural populations from one YAML file. Add --debug anywhere to see tracebacks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

SpecFile = Annotated[Path, typer.Argument(help="A YAML spec.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key, such as dataset.bin=0.02."),
]
Device = Annotated[str, typer.Option(help="Where networks train: cpu or cuda.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace what decodekit wrote there before.")
]


@app.callback(invoke_without_command=True)
def options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        print(f"decodekit {dk.__version__}")
        raise typer.Exit


@app.command()
def run(
    spec: SpecFile,
    out: Annotated[Path | None, typer.Option(help="Default: results/<the spec's stem>.")] = None,
    overrides: Overrides = None,
    jobs: Annotated[int | None, typer.Option(help="Cores to use. Default: all.")] = None,
    device: Device = "cpu",
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler's address.")] = None,
    report: Annotated[bool, typer.Option(help="Write report.html and the figures.")] = True,
    overwrite: Overwrite = False,
) -> None:
    """Run a spec and write its results. Running it again resumes."""
    from decodekit.core.running.folder import first_free
    from decodekit.report import terminal

    plan = dk.validate(spec, overrides=overrides or (), device=device)
    if out is None:
        out = Path("results", spec.stem)
        out = out if overwrite else first_free(out, plan)
    with terminal.progress_bar() as progress:
        results = dk.run(
            plan,
            out,
            jobs=jobs,
            scheduler=scheduler,
            report=report,
            overwrite=overwrite,
            progress=progress,
        )
    terminal.print_results(results)
    print(f"Report: {out / 'report.html'}" if report else f"Results: {out}")


@app.command()
def validate(spec: SpecFile, overrides: Overrides = None) -> None:
    """Check a spec and its data, and say what a run would do."""
    from decodekit.report import terminal

    terminal.print_plan(dk.validate(spec, overrides=overrides or ()))


@app.command()
def inspect(
    files: Annotated[list[Path], typer.Argument(help="Data files, a glob or a folder.")],
) -> None:
    """Show what data files hold, then a starter spec for them."""
    print(dk.inspect(files))


@app.command()
def plugins(name: Annotated[str | None, typer.Argument(help="A plugin's name.")] = None) -> None:
    """List the installed plugins, or show one's parameters."""
    from decodekit.report import reference, terminal

    if name is None:
        terminal.print_table(reference.plugin_list())
    for plugin in reference.plugins_named(name) if name else []:
        cls = plugin.load()
        print(f"{plugin.name}: a {plugin.kind} from {plugin.package} {plugin.version}\n")
        print(reference.introduction(cls), *reference.facts(cls), "", sep="\n")
        terminal.print_table(reference.parameter_table(cls))


@app.command()
def schema() -> None:
    """Print the JSON Schema of specs, for completion in editors."""
    from decodekit.core.spec.schema import spec_schema

    print(json.dumps(spec_schema(), indent=1))


@app.command()
def report(folder: Annotated[Path, typer.Argument(help="A run's results.")]) -> None:
    """Rebuild the report from saved results."""
    from decodekit.api import write_report

    if aside := write_report(dk.read_results(folder)):
        print(f"Files that you had edited were moved to {aside}.")
    print(f"Report: {folder / 'report.html'}")


@app.command()
def fit(
    spec: SpecFile,
    out: Annotated[Path, typer.Option(help="The folder to write the model to.")],
    overrides: Overrides = None,
    device: Device = "cpu",
    overwrite: Overwrite = False,
) -> None:
    """Fit a spec of one row on all of its trials, and save the model."""
    from decodekit.core.model.files import stored_model

    stored_model(out)  # refuses a folder of other files now, rather than after a long fit
    dk.fit(spec, overrides=overrides or (), device=device).save(out, overwrite=overwrite)
    print(f"Model: {out}")


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(help="A model's folder.")],
    data: Annotated[Path, typer.Argument(help="A file like the training file, a .npy, or a spec.")],
    out: Annotated[Path | None, typer.Option(help="A CSV file. Default: print it.")] = None,
    same_channels: Annotated[
        bool,
        typer.Option("--same-channels", help="Equal ids are the model's channels, despite doubt."),
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Predict each trial of a file, or each bin of a recording, as CSV."""
    from decodekit.core.basics.spreadsheet import write_csv
    from decodekit.core.model.files import write_predictions

    table, excluded = dk.load_model(model).predict_file(data, same_channels=same_channels)
    for (what, reason), count in excluded.value_counts(["what", "reason"]).items():
        print(f"Not predicted, {count} {what}s: {reason}", file=sys.stderr)
    if out:
        write_predictions(out, table, overwrite=overwrite)
    else:
        write_csv(sys.stdout, table)


def main() -> None:
    arguments = [argument for argument in sys.argv[1:] if argument != "--debug"]
    try:
        app(arguments, prog_name="decodekit")
    except (DecodekitError, JobsFailed, OSError, MemoryError) as error:
        if "--debug" in sys.argv:
            raise
        print(
            f"error: {'out of memory. ' * isinstance(error, MemoryError)}{error}", file=sys.stderr
        )
        if isinstance(error, JobsFailed):
            where = f" in {error.results.folder}" if error.results else ""
            print(f"The rest is saved{where}. Add --debug for a traceback.", file=sys.stderr)
        is_users = isinstance(
            error, DecodekitError | FileNotFoundError | NotADirectoryError | PermissionError
        )
        sys.exit(2 if is_users else 1)
