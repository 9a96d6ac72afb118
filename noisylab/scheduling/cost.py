"""What the work that a study has left will cost in time and disk."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import torch

from noisylab.config.keys import warmup_key
from noisylab.config.spec import scorer_config
from noisylab.config.trial_config import TrialConfig
from noisylab.devices import choose_device
from noisylab.isolation import usable_cpus
from noisylab.mistakes import describe
from noisylab.scheduling.asha import Asha, Bracket, default_ranking
from noisylab.spaces.plan import Job, Plan
from noisylab.training.timing import TrialCost, can_time, time_trial
from noisylab.user_code import importable, modules_of

TIMING_SECONDS = 20  # after this, kinds of trial borrow the figures of others on the same data and model
STUDY_SECONDS = 16  # for Ray, MLflow and the report
TRIAL_SECONDS = 0.3  # for Tune and MLflow
STUDY_BYTES = 600_000
LENIENCY = 0.1  # the share that passes a rung beyond 1 / reduction, by the margin and since proposals improve
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Work:
    """`count` trials that are like this one."""

    job: Job
    count: float = 1
    done: int = 0  # epochs that a checkpoint holds already
    rivals: float = 0  # in its search, if it is pruned by rank


@dataclass(frozen=True)
class Estimate:
    seconds: float
    bytes: float
    optimizer_bytes: float  # the part of them that `train.extendable` keeps
    slots: int
    device: str
    timed: int  # kinds of trial
    kinds: int
    left_out: float  # trials that have no figure


def estimate(plan: Plan, work: Sequence[Work]) -> Estimate:
    scorers = [scorer for part in work if (scorer := scorer_config(part.job.config, plan.data))]
    scorers = list({repr(scorer.flat(identity=True)): scorer for scorer in scorers}.values())
    costs = _Costs(plan, [part.job.config for part in work], scorers)
    seconds = sum(cost.overhead + cost.warmup for scorer in scorers if (cost := costs.of(scorer, is_scorer=True)))
    size = optimizers = left_out = longest = 0.0
    warmed: dict[str, float] = defaultdict(float)
    for part in work:
        config = part.job.config
        if (cost := costs.of(config)) is None:
            left_out += part.count
            continue
        share, completed = _surviving(plan, part)
        later = cost.epoch * (share * config.train.epochs - max(0, part.done - config.train.warmup))
        seconds += part.count * (cost.overhead + later + TRIAL_SECONDS)
        seconds += cost.warmup * _warmups(plan, part, warmed)
        longest = max(longest, cost.overhead + later + cost.warmup * (not part.done))
        optimizers += part.count * completed * (cost.completed_bytes - cost.stopped_bytes)
        size += part.count * cost.stopped_bytes
    device, threads = choose_device("auto"), max(part.job.config.train.threads or 1 for part in work)
    on_gpu = device.type == "cuda" and any(part.job.config.train.device != "cpu" for part in work)
    slots = torch.cuda.device_count() if on_gpu else max(1, usable_cpus() // threads)
    seconds = STUDY_SECONDS + max(seconds / slots, longest)
    kinds = len(costs.timed), len({_kind(part.job.config) for part in work})
    return Estimate(
        seconds, STUDY_BYTES + size + optimizers, optimizers, slots, "GPU" if on_gpu else "CPU", *kinds, left_out
    )


def _warmups(plan: Plan, part: Work, warmed: dict[str, float]) -> float:
    """How many of these trials run a warm-up of their own."""
    config = part.job.config
    if part.done >= config.train.warmup:
        return 0
    key = warmup_key(config, None, repr(config.data.ref))
    if key is None or not plan.keeps_warmup(part.job):
        return part.count
    share = min(part.count, 1 - warmed[key])
    warmed[key] += share
    return share


def _surviving(plan: Plan, part: Work) -> tuple[float, float]:
    """The share of its epochs that a trial will run on average, and the share of trials that will complete."""
    if not part.rivals:
        return 1, 1
    ranking, epochs = default_ranking(plan.space.objective), part.job.config.train.epochs
    running, reached, total = part.rivals, 0, 0.0
    for rung in Asha(plan.space.objective, ranking).rungs(Bracket(None, epochs, "rank")):
        total, reached = total + running * (rung - reached), rung
        running = 1 + (running - 1) * (1 / ranking.reduction + LENIENCY)  # the first to arrive always passes
    return (total + running * (epochs - reached)) / (part.rivals * epochs), running / part.rivals


def _kind(config: TrialConfig) -> str:
    """Trials of one kind take equally long. Rates and weights change nothing in that."""
    flat = config.flat()
    return repr([(k, v) for k, v in flat.items() if not isinstance(v, float) and not k.startswith(("seed", "noise."))])


def _family(config: TrialConfig) -> tuple:
    return config.data.name, config.data.train_size, config.model.name


class _Costs:
    def __init__(self, plan: Plan, configs: Sequence[TrialConfig], scorers: Sequence[TrialConfig]) -> None:
        self.timed: dict[str, TrialCost] = {}
        self.scorers: dict[str, TrialCost] = {}
        self.examples = {_kind(config): config for config in configs}
        counts, seen = Counter(map(_kind, configs)), set()
        firsts, others = list[tuple](), list[tuple]()
        for kind, _ in counts.most_common():
            family = _family(self.examples[kind])
            (others if family in seen else firsts).append((self.timed, self.examples[kind]))
            seen.add(family)
        deadline = time.monotonic() + TIMING_SECONDS
        for found, config in [*firsts, *((self.scorers, scorer) for scorer in scorers), *others]:
            is_due = _kind(config) not in found and can_time(config) and time.monotonic() < deadline
            if is_due and (cost := _timed(plan, config, warmup_only=found is self.scorers)):
                found[_kind(config)] = cost

    def of(self, config: TrialConfig, is_scorer: bool = False) -> TrialCost | None:
        if is_scorer or _kind(config) in self.timed:
            return (self.scorers if is_scorer else self.timed).get(_kind(config))
        alike = [cost for kind, cost in self.timed.items() if _family(self.examples[kind]) == _family(config)]
        if not alike or not can_time(config):
            return None
        epoch, overhead = fmean(cost.epoch for cost in alike), fmean(cost.overhead for cost in alike)
        sizes = (round(fmean(getattr(cost, name) for cost in alike)) for name in ("stopped_bytes", "completed_bytes"))
        return TrialCost(overhead, epoch * config.train.warmup, epoch, *sizes)


def _timed(plan: Plan, config: TrialConfig, warmup_only: bool) -> TrialCost | None:
    """None if it does not run on the sample, or not on this machine."""
    try:
        with importable(modules_of(config.kinds)):
            return time_trial(config, plan.data, warmup_only)
    except Exception as error:  # the sample is not the data, so this is no reason to refuse the study
        logger.warning("method.name=%s failed on a sample: %s", config.method.name, describe(error, config.kinds))
        return None
