"""The commands on a single trial."""

from pathlib import Path
from typing import Annotated, Any

import typer

from noisylab.cli.common import Assignments, Plugins, parse_assignments, without_traceback
from noisylab.plugins import load_plugins

commands = typer.Typer()


@commands.command()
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


@commands.command()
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
