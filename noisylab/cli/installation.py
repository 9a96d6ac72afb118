"""The commands that describe this installation."""

import typer

from noisylab.cli.common import Plugins, without_traceback
from noisylab.plugins import load_plugins

commands = typer.Typer()


@commands.command()
def doctor() -> None:
    """Check that studies will run on this machine, and how fast on its GPUs."""
    from noisylab.doctor.machine import examine

    if not examine(typer.echo):
        raise typer.Exit(1)


@commands.command("list")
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
