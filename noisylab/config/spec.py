"""A trial, resolved once. Whoever runs it looks nothing up."""

from collections.abc import Mapping
from dataclasses import dataclass

from noisylab.config.keys import code_digest, trial_key, warmup_key
from noisylab.config.resolving import resolve
from noisylab.config.trial_config import TrialConfig
from noisylab.data import DataStore
from noisylab.user_code import SourceFile, modules_of

TRAINING_CHOICES = ("data.augment", "data.standardize")  # though they stand in the data's section


@dataclass(frozen=True)
class TrialSpec:
    config: TrialConfig  # `config.data.ref` finds its data in a store
    key: str
    warmup_key: str | None
    scorer: TrialSpec | None  # the trial whose T corrects the validation score
    modules: Mapping[str, SourceFile]  # the user's code
    code: str = ""  # its digest

    @property
    def kinds(self) -> list[type]:
        """The registered classes that it runs."""
        return [*self.config.kinds, *(self.scorer.config.kinds if self.scorer else [])]


def specify(config: TrialConfig, store: DataStore) -> TrialSpec:
    """Reads the data, since a key counts its content."""
    data_digest, scorer = store.digest(config.data, config.noise.options), scorer_config(config, store)
    scoring = TrialSpec(scorer, trial_key(scorer, None, data_digest), None, None, {}) if scorer else None
    keys = trial_key(config, scorer, data_digest), warmup_key(config, scorer, data_digest)
    modules = modules_of([*config.kinds, *(scorer.kinds if scorer else [])])
    return TrialSpec(config, *keys, scoring, modules, code_digest(config, scorer))


def key_with_epochs(spec: TrialSpec, epochs: int, store: DataStore) -> str:
    """Of the same trial at another length, with the same warm-up."""
    config, scorer = spec.config.with_epochs(epochs), spec.scorer.config if spec.scorer else None
    return trial_key(config, scorer, store.digest(config.data, config.noise.options))


def scorer_config(config: TrialConfig, store: DataStore) -> TrialConfig | None:
    """It has no choice in it, so rivals are all scored alike. None where the score is plain accuracy."""
    if config.validation.score == "plain" or not config.data.val_fraction:
        return None
    kept = ("seed", "data.", "noise.", "train.device", "train.graphs")
    settings = {k: v for k, v in config.flat().items() if k.startswith(kept) and k not in TRAINING_CHOICES}
    settings |= {"model.name": config.validation.model, "transition.name": config.validation.transition}
    return resolve(settings | {"method.name": "fl", "train.warmup": config.validation.warmup}, store)
