"""Keys. A trial's changes when its result would, and only then.

Built-in code counts by a version per part, which `tests/curves.py` keeps honest. Users' code counts by its source.
"""

import hashlib
import inspect
import json
from typing import Any

from noisylab.config.format1_keys import format1_sources
from noisylab.config.trial_config import TrialConfig
from noisylab.user_code import code_of, is_built_in

LOOP_VERSION = 1  # of what all trials share: splits, batches, the loop and evaluation
SCORER_VERSION = 1  # of the way that T corrects the validation score
AFTER_WARMUP = {"risk", "loss", "plan", "review"}  # what a method can replace without changing its warm-up


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def versions_of(config: TrialConfig, scorer: TrialConfig | None) -> dict[str, int | str]:
    versions: dict[str, int | str] = {"loop": LOOP_VERSION}
    for part, kind in config.classes().items():
        versions[part] = kind.version
        if code := code_of(kind):
            versions[f"{part} code"] = code.digest
    if scorer:
        # Its method takes no step of its own, and its noise is the trial's.
        parts = {name: v for name, v in versions_of(scorer, None).items() if name.startswith(("model", "transition"))}
        versions |= {"scorer": SCORER_VERSION} | {f"scorer's {name}": version for name, version in parts.items()}
    return versions


def code_digest(config: TrialConfig, scorer: TrialConfig | None) -> str:
    """Of all the user's code that a trial runs; empty if it runs none."""
    digests = {str(version) for part, version in versions_of(config, scorer).items() if part.endswith(" code")}
    return digest(sorted(digests))[:8] if digests else ""


def trial_key(config: TrialConfig, scorer: TrialConfig | None, data_digest: str) -> str:
    versions = versions_of(config, scorer)
    return digest([config.flat(identity=True), data_digest, format1_sources(config, versions) or versions])


def warmup_key(config: TrialConfig, scorer: TrialConfig | None, data_digest: str) -> str | None:
    """Equal for trials that differ only after the warm-up; None for a trial that shares nothing."""
    kind = config.method.kind
    group = kind.warmup_group(config.method.options)
    # The user's metrics look at the method itself, also in the warm-up.
    if group is None or not config.train.warmup or config.metrics or _users_functions(kind) - AFTER_WARMUP:
        return None
    settings = {key: value for key, value in config.flat(identity=True).items() if not key.startswith("method.")}
    versions = {name: version for name, version in versions_of(config, scorer).items() if name != "method code"}
    return digest([settings, data_digest, group, versions])


def _users_functions(kind: type) -> set[str]:
    if is_built_in(kind):
        return set()
    functions = inspect.getmembers(kind, lambda member: inspect.isfunction(member) or inspect.ismethod(member))
    return {name for name, function in functions if not function.__module__.startswith(("noisylab.", "torch."))}
