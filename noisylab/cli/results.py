"""The commands on what studies have left: their folders, and MLflow's runs."""

from typing import Annotated

import typer

from noisylab.cli.common import parse_assignments, without_traceback
from noisylab.files import locate
from noisylab.units import size

Folder = Annotated[str, typer.Argument(help="A study's folder.")]

commands = typer.Typer()


@commands.command()
def report(folder: Folder) -> None:
    """Rebuild a study's tables, figures and report from its folder."""
    from noisylab import folders

    with without_traceback():
        typer.echo(folders.report(folder))


@commands.command()
def status(folder: Folder) -> None:
    """Say whether a study is running, how far it is, and how long it has left."""
    from noisylab import folders

    with without_traceback():
        typer.echo(folders.status(folder))


@commands.command()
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


@commands.command()
def free(
    folder: Folder, winners: Annotated[bool, typer.Option("--winners", help="Delete the winners' too.")] = False
) -> None:
    """Delete the checkpoints of a study's ended trials. Their results stay."""
    from noisylab import folders

    with without_traceback():
        typer.echo(f"Freed {size(folders.free(folder, winners))}.")


@commands.command()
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


@commands.command()
def sync(folder: Folder) -> None:
    """Send to MLflow whatever it lacks of a study."""
    from noisylab import folders

    with without_traceback():
        typer.echo(f"MLflow is up to date: {folders.sync(folder)} runs.")


@commands.command()
def ui(port: Annotated[int, typer.Option(min=1, max=65535)] = 5000) -> None:
    """Serve the MLflow UI on this machine's loopback address."""
    from noisylab.backends.mlflow_store import serve_ui

    with without_traceback():
        serve_ui(port)
