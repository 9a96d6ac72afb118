"""The command line: a thin layer over the public functions. Heavy imports wait until a command needs them."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from noisylab.errors import InputError
from noisylab.files import locate
from noisylab.isolation import Terminated
from noisylab.plugins import load_plugins
from noisylab.units import size
from noisylab.version import __version__

if TYPE_CHECKING:
    from noisylab.study import Study

TYPER_OPTIONS: dict[str, Any] = {"add_completion": False, "rich_markup_mode": None, "pretty_exceptions_enable": False}
# A comma is part of their value.
NEVER_AXES = {"data.root", "data.test", "data.label_column", "data.ignore", "data.keep", "train.metrics"}
NEVER_AXES |= {"data.annotations", "data.group"}
app = typer.Typer(no_args_is_help=True, **TYPER_OPTIONS)

Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Set a key; repeats. In a study, KEY=a,b,c makes an axis."),
]
Plugins = Annotated[
    list[Path] | None, typer.Option("--plugin", metavar="FILE", help="Your own file or package of methods; repeats.")
]
Preset = Annotated[str, typer.Option(help="demo, small or paper.")]
Out = Annotated[
    str | None, typer.Option(metavar="DIR", help="The study's folder or s3:// URI. Default: results/NAME-PRESET.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Estimate time and disk, list the trials, and run none.")]
NoMlflow = Annotated[bool, typer.Option("--no-mlflow", help="Log nothing to MLflow; `noisylab sync` can do it later.")]
SpaceName = Annotated[Path, typer.Argument(help="A YAML file, or the name of a built-in study.")]
Folder = Annotated[str, typer.Argument(help="A study's folder.")]


@contextmanager
def without_traceback() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
    except KeyboardInterrupt:
        typer.echo("Interrupted. Run the same command again to go on.", err=True)
        raise typer.Exit(130) from None
    except Terminated as signal:
        with suppress(OSError):  # after SIGHUP the terminal is gone
            typer.echo("Terminated. Run the same command again to go on.", err=True)
        raise typer.Exit(int(signal.code or 1)) from None


def parse_assignments(assignments: list[str] | None, axes: bool) -> dict[str, Any]:
    """Values stay text: each option's own type converts them."""
    settings: dict[str, Any] = {}
    for assignment in assignments or []:
        key, _, text = (part.strip() for part in assignment.partition("="))
        parts = [part.strip() for part in text.split(",")] if axes and key not in NEVER_AXES else [text]
        if not key or not all(parts):
            raise InputError(f"--set {assignment} is not of the form KEY=VALUE.")
        values = [None if part == "null" else part for part in parts]
        settings[key.lower()] = values if len(values) > 1 else values[0]
    return settings


def run_study(
    study: Study,
    preset: str,
    assignments: list[str] | None,
    out: str | None,
    dry_run: bool,
    plugins: Any,
    track: bool,
) -> None:
    with without_traceback():
        arguments = (preset, parse_assignments(assignments, axes=True), out, plugins or [])
        if dry_run:
            study.dry_run(*arguments)
        elif (outcome := study.run(*arguments, track=track)).interrupted:
            raise KeyboardInterrupt
        elif not outcome.complete:
            raise typer.Exit(1)


def study_main(study: "Study") -> None:
    """The command line of `python -m studies.NAME`."""

    def main(
        preset: Preset = "demo",
        assignments: Assignments = None,
        out: Out = None,
        dry_run: DryRun = False,
        plugins: Plugins = None,
        no_mlflow: NoMlflow = False,
    ) -> None:
        run_study(study, preset, assignments, out, dry_run, plugins, not no_mlflow)

    single = typer.Typer(**TYPER_OPTIONS)
    single.command(help=study.space().description)(main)
    single()


def print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"noisylab {__version__}")
        raise typer.Exit


@app.callback()
def main(version: Annotated[bool, typer.Option("--version", callback=print_version, help="Print it.")] = False) -> None:
    """Hyperparameter studies on learning with noisy labels."""


@app.command()
def study(
    space: SpaceName,
    preset: Preset = "demo",
    assignments: Assignments = None,
    out: Out = None,
    dry_run: DryRun = False,
    plugins: Plugins = None,
    no_mlflow: NoMlflow = False,
) -> None:
    """Run a study over a space of your own."""
    from noisylab.study import Study

    run_study(Study.find(space), preset, assignments, out, dry_run, plugins, not no_mlflow)


@app.command()
def slurm(
    space: SpaceName,
    sbatch: Annotated[list[str] | None, typer.Argument(metavar="[-- SBATCH_OPTIONS]", show_default=False)] = None,
    preset: Preset = "demo",
    assignments: Assignments = None,
    out: Out = None,
    dry_run: DryRun = False,
    plugins: Plugins = None,
    only_print: Annotated[bool, typer.Option("--print", help="Print the job's script, and submit nothing.")] = False,
) -> None:
    """Submit a study as one SLURM job, which queues itself again until the study is done."""
    from noisylab.backends.slurm import submit
    from noisylab.running import folder_of
    from noisylab.study import Study
    from noisylab.submitting import job_for

    study = Study.find(space)
    if dry_run:
        run_study(study, preset, assignments, out, dry_run, plugins, track=False)
        return
    with without_traceback():
        plan = study.plan(preset, parse_assignments(assignments, axes=True), plugins or [])
        arguments = [str(space), "--preset", preset, *(f"--set={assignment}" for assignment in assignments or [])]
        arguments += [f"--plugin={plugin}" for plugin in plugins or []]
        folder = folder_of(plan.space, out)
        script = job_for(plan, folder, arguments, sbatch or [])
        if only_print:
            typer.echo(script, nl=False)
        else:
            following = shlex.join(["noisylab", "status", str(folder)])
            typer.echo(f"Submitted job {submit(script)}. Once it has started, follow it with: {following}")


@app.command()
def doctor() -> None:
    """Check that studies will run on this machine, and how fast on its GPUs."""
    from noisylab.doctor.machine import examine

    if not examine(typer.echo):
        raise typer.Exit(1)


@app.command()
def train(
    out: Annotated[str, typer.Option(metavar="DIR", help="The trial's folder.")],
    assignments: Assignments = None,
    plugins: Plugins = None,
) -> None:
    """Run one trial, without Ray."""
    with without_traceback():
        settings = parse_assignments(assignments, axes=False)
        from noisylab.training import hardware, single

        hardware.tune_allocator()
        load_plugins(plugins or [])

        def show(row: dict[str, Any]) -> None:
            test = f"test {row['test_acc']:6.1%}  " if "test_acc" in row else ""
            line = "epoch {epoch:>3}  {phase:<9}  loss {loss:7.4f}  val {val_acc:6.1%}  {test}{seconds:.2f} s"
            typer.echo(line.format(**row, test=test))

        summary = single.train(settings, out, show).summary()
        scores = "test accuracy {test_acc:.1%} last, {test_acc_last10:.1%} last 10, {test_acc_selected:.1%} selected"
        scores = "validation accuracy {val_acc:.1%}" if summary.get("test_acc") is None else scores
        typer.echo(f"{summary['status']}: {summary['reason'] or scores.format(**summary)}. Files: {out}")


@app.command()
def fit(
    data: Annotated[Path, typer.Argument(help="A folder per class, a list of images, a table, or a .npz file.")],
    out: Annotated[str, typer.Option(metavar="DIR", help="Where the model, the list and the report go.")],
    label_column: Annotated[str | None, typer.Option(metavar="NAME", help="Default: label, class or the like.")] = None,
    time_budget: Annotated[float, typer.Option(metavar="SECONDS", help="A longer one searches more.")] = 120,
    annotations: Annotated[Path | None, typer.Option(metavar="FILE", help="Votes: id, annotator, label.")] = None,
    assignments: Assignments = None,
    plugins: Plugins = None,
) -> None:
    """Train a model on your own noisy data, and list the labels to fix."""
    with without_traceback():
        settings = parse_assignments(assignments, axes=True)
        from noisylab.fitting import pipeline
        from noisylab.training.hardware import tune_allocator

        tune_allocator()
        found = pipeline.fit(data, out, label_column, time_budget, settings, plugins or [], annotations=annotations)
        baseline = f"always guessing the commonest class gets {found.majority_accuracy:.1%}"
        typer.echo(f"Agrees  with {found.held_out_accuracy:.1%} of held-out given labels; {baseline}")
        noise = "{:.1%} to {:.1%}, with an estimate of {:.1%}".format(*found.noise_range, found.noise_rate)
        typer.echo(f"Noise   {noise}; {found.issues.is_issue.sum():,} labels are flagged")
        if found.test_accuracy is not None:
            typer.echo(f"Test    {found.test_accuracy:.1%} accuracy")
        typer.echo(f"Labels  {found.folder / 'label_issues.csv'}\nReport  {found.folder / 'report.html'}")


@app.command()
def predict(
    folder: Annotated[Path, typer.Argument(help="The folder that `fit` wrote.")],
    data: Annotated[Path, typer.Argument(help="Images or a table, with or without labels.")],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The file to write.")],
    probabilities: Annotated[bool, typer.Option("--probabilities", help="Add a column for each class.")] = False,
    plugins: Plugins = None,
) -> None:
    """Apply the model of a fit to new data."""
    with without_traceback():
        from noisylab.fitting.prediction import predict

        typer.echo(f"Wrote {len(predict(folder, data, out, plugins or [], probabilities)):,} predictions to {out}.")


@app.command()
def apply(
    folder: Annotated[Path, typer.Argument(help="The folder that `fit` wrote.")],
    out: Annotated[str, typer.Option(metavar="PATH", help="The mended copy, which must not exist yet.")],
    decisions: Annotated[Path | None, typer.Argument(help="From the report's review: row, label.")] = None,
    threshold: Annotated[
        float | None, typer.Option(help="Without decisions: take suggestions whose score is above it. Default: 0.5.")
    ] = None,
    data: Annotated[Path | None, typer.Option(metavar="PATH", help="The fit's data, if it has moved.")] = None,
) -> None:
    """Write a copy of a fit's data with mended labels."""
    with without_traceback():
        from noisylab.mending.applying import apply, changes_path

        counts = apply(folder, decisions, out=out, threshold=threshold, data=data).change.value_counts()
        typer.echo(f"Mended  {out}: {counts.get('relabelled', 0):,} relabelled, {counts.get('dropped', 0):,} dropped")
        typer.echo(f"Changes {changes_path(locate(out))}")


@app.command()
def export(
    folder: Annotated[str, typer.Argument(help="A trial's folder.")],
    out: Annotated[Path, typer.Option(help="The file to write.")],
    plugins: Plugins = None,
) -> None:
    """Write a trained ResNet as a stock torchvision state dict."""
    with without_traceback():
        load_plugins(plugins or [])
        from noisylab.training import trained

        mean, std = trained.export(folder, out)
        typer.echo(f"Wrote {out}. Scale its inputs from [0, 1] with mean {mean} and std {std}.")


@app.command()
def report(folder: Folder) -> None:
    """Rebuild a study's tables, figures and report from its folder."""
    from noisylab import folders

    with without_traceback():
        typer.echo(folders.report(folder))


@app.command()
def status(folder: Folder) -> None:
    """Say whether a study is running, how far it is, and how long it has left."""
    from noisylab import folders

    with without_traceback():
        typer.echo(folders.status(folder))


@app.command()
def drop(
    folder: Folder,
    keys: Annotated[list[str] | None, typer.Argument(help="Trials' keys.")] = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="A config key, `status` or `code`; repeats.")
    ] = None,
    outside: Annotated[bool, typer.Option("--outside", help="Those outside the space as it was last run.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List them, and delete nothing.")] = False,
) -> None:
    """Delete the trials that meet all that is asked, from a study's folder and from MLflow."""
    from noisylab import folders

    with without_traceback():
        dropped = folders.drop(folder, keys or [], parse_assignments(where, axes=True), outside, dry_run)
        typer.echo("\n".join([*dropped, f"Trials {'to drop' if dry_run else 'dropped'}: {len(dropped)}."]))


@app.command()
def free(
    folder: Folder, winners: Annotated[bool, typer.Option("--winners", help="Delete the winners' too.")] = False
) -> None:
    """Delete the checkpoints of a study's ended trials. Their results stay."""
    from noisylab import folders

    with without_traceback():
        typer.echo(f"Freed {size(folders.free(folder, winners))}.")


@app.command()
def table(
    studies: Annotated[list[str], typer.Argument(help="The folders of one study or several.")],
    out: Annotated[str, typer.Option(metavar="DIR", help="Where table.csv, table.md and table.tex go.")],
) -> None:
    """Make the table of a paper: methods by conditions."""
    from noisylab import folders

    with without_traceback():
        folders.table(studies, out)
        typer.echo((locate(out) / "table.md").read_text("utf-8"))
        typer.echo(f"Wrote table.csv, table.md and table.tex in {out}.")


@app.command()
def sync(folder: Folder) -> None:
    """Send to MLflow whatever it lacks of a study."""
    from noisylab import folders

    with without_traceback():
        typer.echo(f"MLflow is up to date: {folders.sync(folder)} runs.")


@app.command()
def ui(port: Annotated[int, typer.Option(min=1, max=65535)] = 5000) -> None:
    """Serve the MLflow UI on this machine's loopback address."""
    from noisylab.backends.mlflow_store import serve_ui

    with without_traceback():
        serve_ui(port)


@app.command("list")
def list_names(plugins: Plugins = None) -> None:
    """List the studies, data sets, noises, models, estimators, methods and optimizers."""
    from rich.console import Console
    from rich.table import Table

    from noisylab.catalog import catalog

    with without_traceback():
        load_plugins(plugins or [])
        console = Console(markup=False, highlight=False)
        for kind, rows in catalog().items():
            table = Table(kind, "", "options" if any(row[2] for row in rows) else "", box=None)
            table.columns[0].no_wrap = True
            for row in rows:
                table.add_row(*row)
            console.print(table, "")
