"""The command line: a thin layer over the public functions. Heavy imports wait until a command needs them."""

from typing import Annotated

import typer

from noisylab.cli import installation, own_data, results, studies, trials
from noisylab.cli.common import TYPER_OPTIONS
from noisylab.cli.studies import study_main
from noisylab.version import __version__

__all__ = ["app", "study_main"]

app = typer.Typer(no_args_is_help=True, **TYPER_OPTIONS)
for group in (studies, trials, own_data, results, installation):
    app.add_typer(group.commands)


def print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"noisylab {__version__}")
        raise typer.Exit


@app.callback()
def main(version: Annotated[bool, typer.Option("--version", callback=print_version, help="Print it.")] = False) -> None:
    """Hyperparameter studies on learning with noisy labels."""
