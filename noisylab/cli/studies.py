"""The commands that run a study."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from noisylab.cli.common import TYPER_OPTIONS, Assignments, Plugins, parse_assignments, without_traceback

if TYPE_CHECKING:
    from noisylab.study import Study

Preset = Annotated[str, typer.Option(help="demo, small or paper.")]
Out = Annotated[
    str | None, typer.Option(metavar="DIR", help="The study's folder or s3:// URI. Default: results/NAME-PRESET.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Estimate time and disk, list the trials, and run none.")]
NoMlflow = Annotated[bool, typer.Option("--no-mlflow", help="Log nothing to MLflow; `noisylab sync` can do it later.")]
SpaceName = Annotated[Path, typer.Argument(help="A YAML file, or the name of a built-in study.")]

commands = typer.Typer()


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


@commands.command()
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


@commands.command()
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
