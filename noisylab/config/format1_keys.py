"""The keys of format 1, which hashed each part's source. A trial keeps that key for as long as it keeps its result."""

import functools
import json
from collections.abc import Mapping
from pathlib import Path

from noisylab.config.trial_config import TrialConfig
from noisylab.files import read_json
from noisylab.models.hub import folder_of

RESTARTING = ("joint", "cores-star", "pes")


def format1_sources(config: TrialConfig, versions: Mapping[str, int | str]) -> list[str] | None:
    """The hashes that stand for the trial's parts, or None if format 1 computed something else."""
    parts = config.components()  # its optimizers and schedules belonged to the loop
    sources = [_hashes()[section].get(part.name, "") for section, part in parts.items() if section in _hashes()]
    is_unchanged = all(sources) and set(versions.values()) == {1} and not _had_fault(config)
    return sources if is_unchanged else None


def _had_fault(config: TrialConfig) -> bool:
    """Its average outlived a network's restart, and it fine-tuned a half-precision checkpoint in that precision."""
    if config.train.average and config.method.name in RESTARTING:
        return True
    if config.model.name != "pretrained":
        return False
    stored = read_json(folder_of(config.model.options.checkpoint) / "config.json") or {}
    return stored.get("dtype", stored.get("torch_dtype")) in ("bfloat16", "float16")


@functools.cache
def _hashes() -> dict[str, dict[str, str]]:
    return json.loads(Path(__file__).with_suffix(".json").read_bytes())
