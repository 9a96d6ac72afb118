"""The commands on users' own data."""

from pathlib import Path
from typing import Annotated

import typer

from noisylab.cli.common import Assignments, Plugins, parse_assignments, without_traceback
from noisylab.files import locate
from noisylab.fitting.budget import Budget

commands = typer.Typer()


@commands.command()
def fit(
    data: Annotated[Path, typer.Argument(help="A folder per class, a list of images, a table, or a .npz file.")],
    out: Annotated[str, typer.Option(metavar="DIR", help="Where the model, the list and the report go.")],
    label_column: Annotated[str | None, typer.Option(metavar="NAME", help="Default: label, class or the like.")] = None,
    time_budget: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="For all but frozen features. A long one searches more.")
    ] = None,
    annotations: Annotated[Path | None, typer.Option(metavar="FILE", help="Votes: id, annotator, label.")] = None,
    assignments: Assignments = None,
    plugins: Plugins = None,
) -> None:
    """Train a model on your own noisy data, and list the labels to fix."""
    with without_traceback():
        settings, budget = parse_assignments(assignments, axes=True), Budget(time_budget)  # the imports count too
        from noisylab.fitting import pipeline
        from noisylab.training.hardware import tune_allocator

        tune_allocator()
        found = pipeline.fit(data, out, label_column, budget, settings, plugins or [], annotations=annotations)
        baseline = f"always guessing the commonest class gets {found.majority_accuracy:.1%}"
        typer.echo(f"Agrees  with {found.held_out_accuracy:.1%} of held-out given labels; {baseline}")
        noise = "{:.1%} to {:.1%}, with an estimate of {:.1%}".format(*found.noise_range, found.noise_rate)
        typer.echo(f"Noise   {noise}; {found.issues.is_issue.sum():,} labels are flagged")
        if found.test_accuracy is not None:
            typer.echo(f"Test    {found.test_accuracy:.1%} accuracy")
        typer.echo(f"Labels  {found.folder / 'label_issues.csv'}\nReport  {found.folder / 'report.html'}")


@commands.command()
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


@commands.command()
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
