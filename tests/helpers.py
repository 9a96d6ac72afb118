import re
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import torch

from noisylab import Study
from noisylab.config import resolving
from noisylab.config.spec import specify
from noisylab.data import DataStore
from noisylab.scheduling.attempt import Attempt
from noisylab.scheduling.history import quiet_optuna
from noisylab.scheduling.schedule import Schedule
from noisylab.storage.study_store import StudyStore
from noisylab.storage.trial_folder import TrialFolder
from noisylab.training.loop import Trainer
from noisylab.training.trial import Trial
from noisylab.user_code import importable

DOCS = Path(__file__).parent.parent / "docs"
TINY = {
    "recipe": "plain",
    "data.train_size": 200,
    "data.test_size": 100,
    "noise.kind": "pairflip",
    "noise.rate": 0.3,
    "model.width": 32,
    "train.warmup": 2,
    "train.epochs": 4,
    "train.batch_size": 64,
    "train.lr": 0.01,
    "train.device": "cpu",
    "train.threads": 1,
    "validation.score": "plain",
}
# Not symmetric, and with a zero, so that a transposition or a 0 / 0 shows.
T3 = torch.tensor([[0.7, 0.3, 0.0], [0.1, 0.8, 0.1], [0.2, 0.3, 0.5]])


def resolve(settings):
    return resolving.resolve(settings, DataStore())


def spec_of(settings, store=None):
    store = store or DataStore()
    return specify(resolving.resolve(settings, store), store)


def trial_of(settings, folder, shared=None):
    store, folder = DataStore(), TrialFolder(Path(folder))
    spec = spec_of(settings, store)
    folder.begin(spec.key, spec.config.flat())
    return Trial(spec, store, folder, shared)


def trainer_for(settings, epochs=0):
    trainer = Trainer.of(resolve(TINY | settings), DataStore())
    trainer.prepare()
    for _ in range(epochs):
        trainer.run_epoch()
        trainer.prepare()
    trainer.method.train()
    return trainer


def first_batch(trainer, size=64):
    return trainer.examples.batch(torch.arange(size))


def gradient(loss, module):
    """The size of the gradient that the loss sends to the module."""
    parts = torch.autograd.grad(loss, list(module.parameters()), allow_unused=True, retain_graph=True)
    return sum(part.abs().sum().item() for part in parts if part is not None)


def timeless(rows):
    return [{name: value for name, value in row.items() if name != "seconds"} for row in rows]


def weights_of(folder):
    return torch.load(folder / "checkpoint.pt", weights_only=True)["method"]


def same_weights(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


def finish(process, expected=0, timeout=240):
    try:
        output = process.communicate(timeout=timeout)[0]
    except subprocess.TimeoutExpired as timed_out:
        for late in (*psutil.Process(process.pid).children(recursive=True), process):
            with suppress(psutil.Error):
                late.kill()
        raise AssertionError(f"timed out after: {(timed_out.output or b'').decode()}") from None
    assert process.returncode == expected, output
    return output


def sets(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def tiny_checkpoint(folder, seed=0):
    from transformers import ResNetConfig, ResNetModel

    torch.manual_seed(seed)
    ResNetModel(ResNetConfig(embedding_size=32, hidden_sizes=[64], depths=[1])).save_pretrained(folder)
    return str(Path(folder).absolute())


def drive(space, settings=None, limit=None, plugins=(), folder="study", after_each=lambda: None):
    """Run up to `limit` trials of a study without Ray, one after the other. Returns the schedule and their entries."""
    plan = Study(space).plan(settings=settings or {}, plugins=plugins)
    with quiet_optuna(), StudyStore.open(Path(folder).absolute(), plan.space) as store:
        schedule = Schedule(plan, store)
        ran = without_ray(schedule, limit=limit, after_each=after_each)
        schedule.close()
    return schedule, ran


def without_ray(schedule, _tracker=None, limit=None, after_each=lambda: None):
    ran = []
    while len(ran) != limit and (assignment := schedule.start_next()):
        with importable(assignment.spec.modules):
            attempt = Attempt(assignment, schedule.plan.data)
            while schedule.report(assignment.spec.key, attempt.advance()):
                pass
            attempt.close()
        ran.append(schedule.store.entries[assignment.spec.key])
        after_each()
    return ran


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def write_tutorial(folder):
    """The files of docs/extending.md, each of which names itself in its first line."""
    for text in (*blocks("extending.md", "python"), *blocks("extending.md", "yaml")):
        Path(folder, text.splitlines()[0].removeprefix("# ")).write_text(text)


def tiny_sentence_encoder(folder):
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "match", "goal", "team", "bank", "price", "market"]
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    BertModel(BertConfig(vocab_size=len(words), **sizes)).save_pretrained(folder)
    BertTokenizer({word: place for place, word in enumerate(words)}).save_pretrained(folder)
    return str(Path(folder).absolute())


def noisy(labels, rate, seed=0):
    rng, classes = np.random.default_rng(seed), labels.max() + 1
    return np.where(rng.random(len(labels)) < rate, (labels + rng.integers(1, classes, len(labels))) % classes, labels)
