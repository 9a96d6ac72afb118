"""What the commands share: `--set`, `--plugin`, and errors without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from noisylab.errors import InputError
from noisylab.isolation import Terminated

TYPER_OPTIONS: dict[str, Any] = {"add_completion": False, "rich_markup_mode": None, "pretty_exceptions_enable": False}
# A comma is part of their value.
NEVER_AXES = {"data.root", "data.test", "data.label_column", "data.ignore", "data.keep", "train.metrics"}
NEVER_AXES |= {"data.annotations", "data.group"}

Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Set a key; repeats. In a study, KEY=a,b,c makes an axis."),
]
Plugins = Annotated[
    list[Path] | None, typer.Option("--plugin", metavar="FILE", help="Your own file or package of methods; repeats.")
]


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
