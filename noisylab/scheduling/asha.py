"""Asynchronous successive halving (Li et al. 2020), with rungs counted from the end of each trial's warm-up."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from noisylab.scheduling.collapse import RUINED, patience, recent_skill
from noisylab.scheduling.forecast import MIN_EPOCHS, forecast_score
from noisylab.spaces.space import Objective, Pruning
from noisylab.storage.results import Row, Rule, Verdict

RULES: dict[Pruning, tuple[Rule, ...]] = {
    "none": (),
    "failures": (Rule.COLLAPSE, Rule.FAR_BEHIND),
    "rank": (Rule.COLLAPSE, Rule.RANK),
}


@dataclass(frozen=True)
class Ranking:
    """How a search prunes. `python -m benchmarks.replay --tune` compares candidates."""

    first_rung: float = 0.15  # share of the run; each later rung is twice as far
    reduction: float = 3  # a rung passes the best 1 / reduction
    margin: float = 0.25  # standard errors of the validation score by which a run may miss the cut-off


def default_ranking(objective: Objective) -> Ranking:
    """The best epoch comes early, so that objective can be judged sooner."""
    return Ranking(0.1, 4, 0.1) if objective == "best" else Ranking()


@dataclass(frozen=True)
class Bracket:
    """Trials that are compared with each other."""

    rivals: Hashable  # their condition and arm
    epochs: int  # after the warm-up
    pruning: Pruning


class Asha:
    def __init__(self, objective: Objective, ranking: Ranking) -> None:
        self.objective, self.ranking = objective, ranking
        self.scores: dict[tuple[Bracket, int], dict[str, float]] = defaultdict(dict)  # at each rung, by trial

    def rungs(self, bracket: Bracket) -> list[int]:
        if bracket.pruning == "none":
            return []
        first = patience(bracket.epochs)
        if bracket.pruning == "rank":
            first = max(MIN_EPOCHS, round(self.ranking.first_rung * bracket.epochs))
        return [first * 2**step for step in range(bracket.epochs.bit_length()) if first * 2**step < bracket.epochs]

    def judge(self, key: str, bracket: Bracket, rows: list[Row]) -> Verdict | None:
        """Enter the run at every rung that it has newly reached. Returns the first verdict against it."""
        if not rows or "val_score" not in rows[0]:
            return None
        warmup, verdicts = sum(row["warmup"] for row in rows), []
        at_rung = self._by_rank if bracket.pruning == "rank" else self._by_skill
        for rung in self.rungs(bracket):
            if warmup + rung <= len(rows) and key not in (rivals := self.scores[bracket, rung]):
                rivals[key], verdict = at_rung(rows[: warmup + rung], bracket.epochs, rivals)
                verdicts.append(verdict)
        return next(filter(None, verdicts), None)

    def _by_rank(self, rows: list[Row], epochs: int, rivals: dict[str, float]) -> tuple[float, Verdict | None]:
        score, margin = forecast_score(rows, epochs, self.objective), self.ranking.margin * rows[-1]["val_score_error"]
        cutoff, rival = _cutoff(rivals, 1 - 1 / self.ranking.reduction)
        if score >= cutoff - margin:
            return score, None
        ahead = sum(other > score for other in rivals.values())
        reason = f"ranked low at epoch {len(rows)}: behind {ahead} of the {len(rivals)} that got there first"
        return score, Verdict(Rule.RANK, reason, self.objective, rival)

    def _by_skill(self, rows: list[Row], epochs: int, rivals: dict[str, float]) -> tuple[float, Verdict | None]:
        """So far below the median that no order of arrival can hit a healthy run."""
        skill, (median, rival) = recent_skill(rows, epochs), _cutoff(rivals, 0.5)
        if skill >= RUINED * median - 2 * rows[-1]["val_acc_error"]:
            return skill, None
        reason = f"far behind at epoch {len(rows)}: under a quarter of its rivals' {median:.1%} above chance"
        return skill, Verdict(Rule.FAR_BEHIND, reason, rival=rival)


def _cutoff(rivals: dict[str, float], quantile: float) -> tuple[float, str | None]:
    """That quantile of the rivals' scores, and the weakest rival who reaches it. The first to arrive always passes."""
    if not rivals:
        return -np.inf, None
    cutoff = float(np.quantile(list(rivals.values()), quantile))
    return cutoff, min(rivals, key=lambda key: (rivals[key] < cutoff, abs(rivals[key] - cutoff)))
