"""The GPU path: what a CPU can prove of it, and what needs a card."""

import logging
import weakref

import pytest
import torch
from helpers import TINY, finish, same_weights, trainer_for
from torch._subclasses.fake_tensor import DataDependentOutputException, FakeTensorMode

from noisylab import train
from noisylab.methods import METHODS
from noisylab.training import capture
from noisylab.transition import TRANSITIONS

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
CAPTURED = [{"method.name": name} for name, kind in METHODS.items() if capture.allows_capture(kind)]
CAPTURED += [{"method.name": "rent", "transition.name": name} for name in sorted(TRANSITIONS.keys() - {"file"})]
CAPTURED += [
    {"method.name": "dws", "method.sigma": 0.1, "method.vrnl": 0.01, "data.augment": "flip"},
    {"method.name": "rw", "data.augment": "crop"},  # with flips too, little is left of an 8x8 digit
    {"method.name": "causal", "method.exchange": "minimum", "method.score": "policy", "model.name": "cnn"},
]


def step_on_fake_tensors(trainer, loss):
    """Fake tensors have shapes and no values: reading one, or a shape that depends on one, raises."""
    with FakeTensorMode(allow_non_fake_inputs=True):
        return trainer.step(loss, [], trainer.generator, torch.arange(64))


def test_the_two_papers_methods_all_allow_capture():
    names = {settings["method.name"] for settings in CAPTURED}
    assert names >= {"ce", "fl", "backward", "rw", "dws", "rent", "threshold", "coteaching", "causal"}


@pytest.mark.parametrize("settings", CAPTURED, ids=lambda settings: "-".join(map(str, settings.values())))
def test_each_step_has_static_shapes_and_reads_nothing_on_the_host(settings):
    trainer = trainer_for(settings)
    for phase in trainer.phases:
        if phase.epochs:
            assert step_on_fake_tensors(trainer, phase.loss).shape == ()


def test_that_proof_can_fail():
    trainer = trainer_for({})
    with pytest.raises(DataDependentOutputException):
        step_on_fake_tensors(trainer, lambda batch: trainer.method.loss(batch) * batch.y.sum().item())


def faithful(step, ids, _generator):
    return lambda: step(*ids)


def stale(step, ids, _generator):
    frozen = [part.flip(0) // 2 for part in ids]
    return lambda: step(*frozen)


def unsupported(*_):
    raise RuntimeError("operation not permitted when stream is capturing")


def crowded(*_):
    raise torch.OutOfMemoryError("CUDA out of memory")


def test_a_trainer_that_is_let_go_frees_its_graph_at_once(monkeypatch):
    monkeypatch.setattr(capture, "record_graph", lambda *_: lambda: torch.zeros(()))
    trainer = trainer_for({"train.batch_size": 16})
    trainer.captures = True
    trainer.run_epoch()
    graph = weakref.ref(trainer._captured[1])
    with capture._no_collection():
        del trainer
        assert graph() is None


@pytest.mark.parametrize("recorder", [faithful, stale, unsupported, crowded])
def test_a_captured_step_checks_itself_and_falls_back_with_a_notice(recorder, monkeypatch, caplog):
    monkeypatch.setattr(capture, "record_graph", recorder)
    monkeypatch.setattr(capture.CapturedStep, "_allow_capture", lambda *_: None)  # Adam refuses it on a CPU
    settings = {"method.name": "rent", "train.batch_size": 32, "data.augment": "crop"}
    eager, captured = trainer_for(settings, epochs=4), trainer_for(settings)
    captured.captures = True
    with caplog.at_level(logging.WARNING):
        for _ in range(4):
            captured.run_epoch()
            captured.prepare()
    assert same_weights(captured.method.state_dict(), eager.method.state_dict())
    assert caplog.text.count("without a CUDA graph") == (recorder is not faithful) == bool(captured.notice)


@needs_gpu
@pytest.mark.parametrize("settings", CAPTURED, ids=lambda settings: "-".join(map(str, settings.values())))
def test_each_method_trains_from_a_graph_on_a_gpu(settings, tmp_path, caplog):
    result = train(TINY | {"train.device": "cuda", "data.train_size": 1000} | settings, tmp_path)
    assert result.summary()["test_acc"] > 0.5 and "without a CUDA graph" not in caplog.text


CROWDED = """
import functools, os, torch
from helpers import TINY
from noisylab import Study
from noisylab.methods import METHODS, SingleNetwork
from noisylab.backends import QUIET
os.environ.update(QUIET)
import ray
from noisylab.backends import cluster, preflight

@METHODS.register("greedy")
class Greedy(SingleNetwork):
    def loss(self, batch):
        if ray.get_runtime_context().get_assigned_resources()["GPU"] < 1:
            raise RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate")
        return self.warmup_loss(batch)

ray.init = functools.partial(ray.init, num_gpus=1)  # a card that exists only in Ray's books
cluster._usable_cpus = lambda: 2
preflight._trials_per_gpu, preflight._gpu_faults = lambda *_: 2, lambda _: []
outcome = Study({"base": TINY | {"train.device": "auto"}, "choices": {"method.name": ["ce", "greedy"]}}).run()
print(outcome.trials.status.tolist())
"""


@pytest.mark.slow
def test_after_running_out_of_memory_a_study_goes_on_with_fewer_trials_per_card(python, tmp_path):
    (tmp_path / "crowded.py").write_text(CROWDED)
    output = finish(python("crowded.py", cwd=tmp_path))
    assert "from now on: 1" in output and str(["completed"] * 6) in output


@needs_gpu
def test_an_option_turns_graphs_off():
    assert not trainer_for({"train.device": "cuda", "train.graphs": False}).captures


@needs_gpu
def test_a_capture_that_fails_on_the_card_costs_only_speed(monkeypatch):
    trainer = trainer_for({"train.device": "cuda", "train.batch_size": 16, "method.name": "rent"}, epochs=2)
    monkeypatch.setattr(trainer.method, "adjust_gradients", lambda: trainer.weights[0].sum().item())
    assert trainer.run_epoch() > 0 and trainer.notice and trainer.run_epoch() > 0
    assert not trainer_for({"train.device": "cuda", "train.batch_size": 16}, epochs=3).notice
