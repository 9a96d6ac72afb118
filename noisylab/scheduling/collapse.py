"""Telling from a run's own curve that it has failed. It reads noisy labels only, and no other run."""

import math
from statistics import fmean

from noisylab.storage.results import Row, Rule, Verdict

NEAR_CHANCE = 0.03  # the most that counts as near; on a tiny training set, two standard errors are far more
EXPLODED = 30  # a loss far above any that guessing gives
RUINED = 0.25  # a run with less than this share of a healthy skill has failed


def patience(epochs: int) -> int:
    """How many epochs in a row must look failed. A dip is shorter."""
    return max(3, math.ceil(epochs / 6))


def skill(row: Row, split: str) -> float:
    """Accuracy above what the same predictions would score by chance."""
    return row[f"{split}_acc"] - row[f"{split}_chance"]


def collapse(rows: list[Row], epochs: int, slow_start: float = 0) -> Verdict | None:
    """Why the run should stop now, if it should. For `slow_start` epochs, it may simply not have begun to learn."""
    window = rows[-patience(epochs) :]
    if len(window) < patience(epochs) or window[0]["warmup"]:
        return None
    span = f"epochs {window[0]['epoch']} to {window[-1]['epoch']}"
    excused = len(rows) < slow_start and all(abs(row["loss"]) < EXPLODED for row in rows)
    # A healthy network beats chance on its own training labels, even at 80% noise.
    lead = fmean(skill(row, "train") - min(2 * row["train_acc_error"], NEAR_CHANCE) for row in window)
    if lead <= 0 and not excused:
        accuracy, chance = (fmean(row[name] for row in window) for name in ("train_acc", "train_chance"))
        reason = f"stayed near chance in {span}: training accuracy {accuracy:.1%}, chance {chance:.1%}"
        return Verdict(Rule.COLLAPSE, reason)
    if "val_chance" in rows[0]:
        peak = max(rows[: -len(window)] or window, key=lambda row: skill(row, "val"))
        height, error = skill(peak, "val"), peak["val_acc_error"]
        # Under heavy noise, a small validation set shows peaks and falls that are luck.
        if height > 6 * error and recent_skill(rows, epochs) < RUINED * (height - 2 * error):
            best = max(row["val_acc"] for row in window)
            reason = f"fell from {peak['val_acc']:.1%} validation accuracy to {best:.1%} or less in {span}"
            return Verdict(Rule.COLLAPSE, reason)
    return None


def recent_skill(rows: list[Row], epochs: int) -> float:
    """A generous bound on the run's validation skill of late."""
    return max(skill(row, "val") + row["val_acc_error"] for row in rows[-patience(epochs) :])
