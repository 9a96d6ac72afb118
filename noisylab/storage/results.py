"""What a trial has come to, and the figures that sum up its curve."""

from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean
from typing import Any

from noisylab.metric_names import own_names
from noisylab.spaces.space import Objective

Row = dict[str, Any]  # one epoch's metrics


class Status(StrEnum):
    COMPLETED = "completed"
    PRUNED = "pruned"
    DIVERGED = "diverged"
    ERROR = "error"
    UNFINISHED = "unfinished"

    @property
    def is_result(self) -> bool:
        """Whether running the trial again would add nothing."""
        return self not in (Status.ERROR, Status.UNFINISHED)


class Rule(StrEnum):
    COLLAPSE = "collapse"  # the run's own curve shows that it has failed
    FAR_BEHIND = "far behind"  # it has a fraction of its rivals' skill
    RANK = "rank"  # it is sound, but not among the best


@dataclass(frozen=True)
class Verdict:
    """Why a trial was pruned. It holds only as long as what it names does."""

    rule: Rule
    reason: str  # for people
    objective: Objective | None = None  # that it was ranked by
    rival: str | None = None  # the key of a trial that it was behind


@dataclass(frozen=True)
class Result:
    status: Status
    reason: str
    rows: list[Row]
    verdict: Verdict | None = None

    @classmethod
    def pruned(cls, rows: list[Row], verdict: Verdict) -> Result:
        return cls(Status.PRUNED, verdict.reason, rows, verdict)

    @property
    def epochs(self) -> int:
        """Epochs run after the warm-up."""
        return sum(not row["warmup"] for row in self.rows)

    def score(self, objective: Objective) -> float | None:
        """The validation score; None without a validation split, since training accuracy cannot rank."""
        if not self.rows or "val_score" not in self.rows[0]:
            return None
        if objective == "best":
            return self.selected["val_score"]
        return self._last("val_score", 10 if objective == "last10" else 1)

    @property
    def selected(self) -> Row:
        """The epoch with the best validation score, the latest among equals."""
        return max(self.rows, key=lambda row: (row.get("val_score", 0), row["epoch"]))

    def summary(self) -> dict[str, Any]:
        summary = {"status": self.status.value, "reason": self.reason, "epochs": self.epochs}
        if not self.rows:
            return summary
        return summary | {
            "val_acc": self.rows[-1]["val_acc"],
            "test_acc": self.rows[-1].get("test_acc"),
            "test_acc_last10": self._last("test_acc", 10) if "test_acc" in self.rows[-1] else None,
            "test_acc_selected": self.selected.get("test_acc"),
            "test_f1": self.rows[-1].get("test_f1"),
            "selected_epoch": self.selected["epoch"],
            "transition_error": self.rows[-1].get("transition_error"),
            "precision": " and ".join(sorted({row.get("precision", "unknown") for row in self.rows})),
            "seconds": sum(row["seconds"] for row in self.rows),
            **self.own_metrics,
        }

    @property
    def own_metrics(self) -> dict[str, float]:
        """The user's, at the last epoch."""
        return {name: self.rows[-1][name] for name in own_names(self.rows[-1:])}

    def final_metrics(self, objective: Objective) -> dict[str, float]:
        """What settings are compared by. A run that stopped early has none: it may not have begun to memorise."""
        if self.status != Status.COMPLETED:
            return {}
        final: dict[str, float] = {}
        for name in ("test_acc", "test_f1", "val_acc"):
            if name in self.rows[0]:  # a trial that began in format 1 has no F1 there
                final |= {name: self.rows[-1][name], f"{name}_last10": self._last(name, 10)}
                final[f"{name}_selected"] = self.selected[name]
        return final if (score := self.score(objective)) is None else final | {"objective": score}

    def _last(self, metric: str, count: int) -> float:
        """The mean over the last epochs, which never reach back into the warm-up."""
        return fmean(row[metric] for row in self.rows[-(min(count, self.epochs) or 1) :])
