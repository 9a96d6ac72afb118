"""The public face of studies. Heavy imports wait until they are needed, so that `--help` is quick."""

import importlib.util
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from noisylab.isolation import isolated
from noisylab.running import Outcome, folder_of, run_plan
from noisylab.spaces.reading import load_space, shipped
from noisylab.spaces.space import Figure, Space

if TYPE_CHECKING:
    from noisylab.spaces.plan import Plan

__all__ = ["Figure", "Outcome", "Study"]


@dataclass(frozen=True)
class Study:
    source: str | Path | Mapping[str, Any]  # a shipped space's name, a YAML file, or the same as a dict
    figures: Sequence[Figure] = ()

    @classmethod
    def find(cls, space: Path) -> Study:
        """The study over this file or, if there is none, the built-in study of that name."""
        name = f"studies.{space}"
        built_in = not space.exists() and str(space).isidentifier() and importlib.util.find_spec(name)
        return importlib.import_module(name).STUDY if built_in else cls(space)

    def space(self, preset: str = "demo") -> Space:
        source = self.source
        if isinstance(source, str):
            source = shipped(source) if source.isidentifier() else Path(source)
        space = load_space(source, preset)
        return space.model_copy(update={"figures": [*self.figures, *space.figures]})

    def plan(self, preset: str = "demo", settings: Mapping[str, Any] = {}, plugins: Sequence[Path] = ()) -> "Plan":
        """The study's trials, validated. In `settings`, a list replaces that axis."""
        space = self.space(preset)
        with isolated():
            from noisylab.spaces.plan import Plan

            return Plan(space, settings, plugins)

    def run(
        self,
        preset: str = "demo",
        settings: Mapping[str, Any] = {},
        out: str | Path | None = None,
        plugins: Sequence[Path] = (),
        track: bool = True,
    ) -> Outcome:
        """Run whatever the folder `out` lacks, and write the report. `track` logs the trials to MLflow."""
        plan = self.plan(preset, settings, plugins)
        with isolated():
            return run_plan(plan, out, track=track)

    def dry_run(
        self,
        preset: str = "demo",
        settings: Mapping[str, Any] = {},
        out: str | Path | None = None,
        plugins: Sequence[Path] = (),
    ) -> None:
        """Print the trials, their cost and what is already done. Nothing is written or downloaded."""
        plan = self.plan(preset, settings, plugins)
        with isolated():
            from noisylab.scheduling.preview import print_preview

            print_preview(plan, folder_of(plan.space, out))
