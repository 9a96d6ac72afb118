"""Comparing two settings seed by seed, and choosing whom to compare with."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from noisylab.reports.study_results import SeedGroup, mean_and_std, ranked
from noisylab.spaces.labels import matches
from noisylab.spaces.space import Settings


@dataclass(frozen=True)
class Difference:
    gaps: list[float]  # one for each seed that both completed

    @classmethod
    def between(cls, group: SeedGroup, other: SeedGroup, metric: str) -> Difference:
        ours, theirs = group.scores(metric), other.scores(metric)
        return cls([ours[seed] - theirs[seed] for seed in ours if seed in theirs])

    @property
    def mean(self) -> float:
        return mean_and_std(self.gaps)[0]

    @property
    def margin(self) -> float:
        """Half of Student's 95% interval; NaN with fewer than two seeds."""
        count = len(self.gaps)
        return stdtrit(count - 1, 0.975) * mean_and_std(self.gaps)[1] / count**0.5 if count > 1 else np.nan

    @property
    def is_clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return bool(abs(self.mean) > self.margin)

    @property
    def points(self) -> str:
        return f"{100 * self.mean:+.1f}" if self.gaps else "–"

    @property
    def interval(self) -> str:
        if np.isnan(self.margin):
            return "–"
        return f"{100 * (self.mean - self.margin):+.1f} to {100 * (self.mean + self.margin):+.1f}"


def reference_for(group: SeedGroup, rivals: list[SeedGroup], wanted: Settings) -> SeedGroup | None:
    """The rival that is the space's reference and is otherwise like this group. None for the reference itself."""
    named = [rival for rival in rivals if all(matches(rival.first.config.get(k), v) for k, v in wanted.items())]
    if not wanted or not named:
        named = [rival for rival in rivals if rival.method == rivals[0].method] if group.tuned else rivals[:1]
    tuned, untuned = [rival for rival in named if rival.tuned], [rival for rival in named if not rival.tuned]
    if group in untuned:
        return None
    # Tuned meets tuned. The tuned reference meets its untuned self, which shows what tuning has gained.
    if tuned and (not untuned or (group.tuned and group not in tuned)):
        best = (ranked(tuned) or tuned)[0]
        return None if best is group else best
    return max(untuned, key=lambda rival: sum(group.choice.get(k) == v for k, v in rival.choice.items()))
