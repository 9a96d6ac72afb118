"""Reading folders of format 1. Their trials' files are never rewritten for that."""

from pathlib import Path
from typing import Any, Final

from noisylab.spaces.space import Objective
from noisylab.storage.results import Result, Rule, Status, Verdict

FORMAT: Final = 2


def upgraded_study(stored: dict[str, Any]) -> dict[str, Any]:
    if stored.get("format") != 1 or not isinstance(stored.get("space"), dict):
        return stored
    return stored | {"format": FORMAT, "format1_objective": stored["space"].get("objective")}


def verdict_from(result: Result, objective: Objective | None) -> Verdict:
    """Format 1 stored a verdict as its sentence, which left the warm-up out of its count of epochs."""
    if result.reason.startswith("ranked low"):
        return Verdict(Rule.RANK, f"ranked low at epoch {len(result.rows)}", objective)
    if result.reason.startswith("far behind"):
        return Verdict(Rule.FAR_BEHIND, f"far behind at epoch {len(result.rows)}:{result.reason.partition(':')[2]}")
    return Verdict(Rule.COLLAPSE, result.reason)


def least_rows(status: Status, settings: dict[str, Any]) -> int:
    """Format 1 did not count a trial's rows."""
    if status == Status.COMPLETED:
        return settings.get("train.warmup", 0) + settings.get("train.epochs", 1)
    return 1 if status == Status.PRUNED else 0


def upgraded_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Spell out what format 1 did where a newer option's default does something else."""
    if settings.get("method.name") == "causal":
        settings = {"method.detach": False} | settings
    if not Path(settings.get("data.name", "")).is_absolute():
        return settings
    # It took twins of the label for features and -1 for a class. It used no dates or text, and parted copies.
    return {"data.keep": "*", "data.unlabelled": "none", "data.columns": "plain", "data.copies": "apart"} | settings
