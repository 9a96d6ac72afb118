"""noisylab against the plain program and against stock Ray Tune, side by side, on CIFAR-10.

    python -m benchmarks.speed [PART ...] [--scale N] [--precision float32]

All parts take 20 to 45 minutes on two cores. `--scale` multiplies the subsets; use 20 or more on a GPU.
"""

import argparse
import functools
import json
import math
import multiprocessing
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from benchmarks import plain
from noisylab.config.resolving import resolve
from noisylab.config.spec import specify
from noisylab.data import DataOptions, DatasetRef, DataStore
from noisylab.devices import choose_device
from noisylab.models.network import has_bfloat16
from noisylab.storage.trial_folder import TrialFolder
from noisylab.training.hardware import tune_allocator
from noisylab.training.trial import Trial

CHECKOUT = Path(__file__).parent.parent
CORES = os.cpu_count() or 1
TRIVIAL = {"data.train_size": 20, "data.test_size": 10, "model.width": 4, "train.warmup": 0, "train.epochs": 5}
TRIVIAL |= {"train.diagnostics": False, "data.val_fraction": 0}
ALPHAS = [0.1, 0.2, 0.5, 1, 10, 100, 1000]
EPOCH_CASES = [(f"resnet{depth}", "rent") for depth in (34, 18, 50)]
EPOCH_CASES += [("resnet34", "coteaching"), ("resnet34", "causal")]
plain_run = functools.lru_cache(maxsize=1)(plain.epochs)


def plain_epoch(run: plain.Run) -> float:
    """The seconds of this run's next epoch."""
    return next(plain_run(run))["seconds"]


def say(measure: str, baseline: float, ours: float, note: str = "") -> None:
    print(f"| {measure} | {baseline:.3g} s | {ours:.3g} s | {baseline / ours:.1f}x | {note} |", flush=True)


def timed(*commands: list[str], folder: str | None = None, code: Path = CHECKOUT) -> tuple[float, list[str]]:
    """Run Python commands at once in a scratch folder. Returns the wall time, and what each printed."""
    environment = os.environ | {"PYTHONPATH": str(code)}
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        options: Any = {"cwd": folder or scratch, "env": environment, "text": True, "stdout": subprocess.PIPE}
        running = [subprocess.Popen([sys.executable, "-m", *c], stderr=subprocess.DEVNULL, **options) for c in commands]
        outputs = [process.communicate()[0] for process in running]
        if any(process.returncode for process in running):
            raise RuntimeError(f"{commands} failed: {outputs}")
        return time.perf_counter() - start, outputs


def timed_study(space: dict[str, Any], folder: str) -> tuple[float, pd.DataFrame]:
    Path(folder, "space.yaml").write_text(json.dumps(space))
    seconds = timed(["noisylab", "study", "space.yaml", "--out", "study"], folder=folder)[0]
    return seconds, pd.read_csv(Path(folder, "study", "trials.csv"))


@dataclass
class Bench:
    run: plain.Run
    scale: int
    precision: str
    cases: int
    per_setting: float = 0.0  # the plain program's wall time, with every core in use
    store: DataStore = field(default_factory=DataStore)

    def settings(self, run: plain.Run) -> dict[str, Any]:
        """The same work, for noisylab."""
        return {
            "data.name": "cifar10",
            "data.train_size": run.train_size,
            "data.test_size": run.test_size,
            "data.val_fraction": 0,
            "data.standardize": False,
            "noise.kind": "symmetric",
            "noise.rate": plain.RATE,
            "model.name": run.model,
            "transition.name": "oracle",
            "train.warmup": run.warmup,
            "train.epochs": run.epochs,
            "train.precision": self.precision,
        }

    def trial(self, run: plain.Run, folder: str, cores: int = CORES) -> Trial:
        own = {"method.noise_rate": plain.RATE} if run.method in ("coteaching", "causal") else {}
        config = resolve(self.settings(run) | own | {"method.name": run.method}, self.store)
        tune_allocator()  # as the command line and a study's workers do
        torch.set_num_threads(cores)
        return Trial(specify(config, self.store), self.store, TrialFolder(Path(folder)))

    def epoch(self, cores: int = CORES) -> None:
        """The median of three epochs of each, taken in turns after one that warms up."""
        part = replace(self.run, train_size=1280 * self.scale, test_size=256 * self.scale, epochs=4)
        counts = {(threads, workers) for threads in (cores, max(1, cores // 2)) for workers in (0, cores // 2)}
        brief = replace(part, train_size=part.train_size // 4, test_size=part.test_size // 4, epochs=2)
        # The plain program gets a process of its own, as noisylab tunes the memory allocator of this one.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as other:
            tries = {c: [replace(brief, threads=c[0], workers=c[1])] * 2 for c in counts}
            threads, workers = min(counts, key=lambda count: [*other.map(plain_epoch, tries[count])][-1])
            for model, method in EPOCH_CASES[: self.cases]:
                run = replace(part, model=model, method=method, threads=threads, workers=workers)
                with tempfile.TemporaryDirectory() as folder:
                    ours = self.trial(run, folder, cores).epochs()
                    turns = [
                        (other.submit(plain_epoch, run).result(), next(ours)["seconds"]) for _ in range(run.epochs)
                    ]
                note = f"on {cores} of {CORES} cores; plain at its best: {threads} threads, {workers} workers"
                baseline, seconds = np.median(turns[1:], axis=0)
                say(f"{model} {method}, epoch of {run.train_size}", baseline, seconds, note)

    def core(self) -> None:
        """The same on one core, which is what a trial has in a study."""
        self.epoch(cores=1)

    def sampling(self) -> None:
        """The whole loss on given logits, so an upper bound on the sampling within it."""
        for method in ("dws", "rent"):
            with tempfile.TemporaryDirectory() as folder:
                trial = self.trial(replace(self.run, method=method, train_size=1280, test_size=256, epochs=3), folder)
                epoch = min(row["seconds"] for row in trial.epochs())
            batch = trial.trainer.examples.batch(torch.arange(128, device=trial.trainer.device))
            utilization: Any = trial.trainer.method
            arguments = utilization(batch.x).log_softmax(dim=1).detach(), batch.y, utilization.transition(batch)
            start = time.perf_counter()
            torch.stack([utilization.risk(*arguments) for _ in range(1000)]).sum().item()
            print(f"| {method} sampling | | | | {(time.perf_counter() - start) / 100 / epoch:.2%} of an epoch |")

    @property
    def study_run(self) -> plain.Run:
        return replace(self.run, train_size=512 * self.scale, test_size=102 * self.scale, warmup=10, epochs=20)

    def one_per_core(self) -> list[dict[str, Any]]:
        """The baselines are too long to run whole. They run one setting per core, and are scaled from that."""
        count = CORES if self.run.device == "cpu" else 1
        return [asdict(replace(self.study_run, method=("rent", "dws", "rw")[core % 3])) for core in range(count)]

    def plain_per_setting(self) -> float:
        if not self.per_setting:
            runs = self.one_per_core()
            self.per_setting = timed(*(["benchmarks.plain", json.dumps(run)] for run in runs))[0] / len(runs)
        return self.per_setting

    def sweep(self) -> None:
        choices = {"method.name": ["rent", "dws", "rw"], "method.alpha": ALPHAS}
        alone, runs = 9 * self.plain_per_setting(), self.one_per_core()
        with tempfile.TemporaryDirectory() as folder:
            space = {"base": self.settings(self.study_run), "choices": choices, "seeds": [0], "pruning": "none"}
            ours = timed_study(space, folder)[0]
        wall, (output,) = timed(["benchmarks.stock_tune", json.dumps(runs)])
        per_trial = json.loads(output.splitlines()[-1])
        stock = wall - max(per_trial) + 9 * float(np.mean(per_trial)) / len(runs)
        name, note = f"alpha sweep of 9 on {self.study_run.train_size}", f"baseline scaled from {len(runs)} settings"
        say(f"{name}, one process per setting", alone, ours, note)
        say(f"{name}, stock Ray Tune + MLflow", stock, ours, note)

    def search(self) -> None:
        """The pick is compared with that of the same 30 settings, all run to the end by noisylab."""
        rng, run = np.random.default_rng(0), self.study_run
        ranges = {"alpha": (0.1, 1000), "sigma": (0.001, 1), "budget": (0.125, 1), "vrnl": (1e-4, 0.05)}
        choices = [{f"method.{k}": math.exp(rng.uniform(*np.log(r))) for k, r in ranges.items()} for _ in range(30)]
        base = self.settings(run) | {"method.name": "dws", "train.diagnostics": False}
        base |= {"data.train_size": run.train_size * 5 // 4, "data.val_fraction": 0.2}  # validation is extra work
        with tempfile.TemporaryDirectory() as folder:
            space = {"base": base, "choices": choices, "seeds": [0]}
            (ours, pruned), (_, whole) = (timed_study(space | {"pruning": p}, folder) for p in ("rank", "none"))
        picks = [t.loc[t[t.status == "completed"].objective.idxmax()].test_acc_last10 for t in (pruned, whole)]
        note = f"pick {picks[0]:.1%}, exhaustive {picks[1]:.1%}; {pruned.epochs.sum()} of {whole.epochs.sum()} epochs"
        say(f"search of 30 on {run.train_size}", 30 * self.plain_per_setting(), ours, note)

    def orchestration(self) -> None:
        """The added time of 300 more trials. Ours really train, on 20 images; the stock ones only report."""
        stock, ours = [], []
        for count in (50, 350):
            stock.append(timed(["benchmarks.stock_tune", json.dumps([None] * count)])[0])
            with tempfile.TemporaryDirectory() as folder:
                space = {"base": TRIVIAL, "seeds": list(range(count)), "pruning": "none"}
                ours.append(timed_study(space, folder)[0])
        say("a trivial trial, stock Ray Tune + MLflow", (stock[1] - stock[0]) / 300, (ours[1] - ours[0]) / 300)


def main() -> None:
    parts = ["epoch", "core", "sampling", "orchestration", "sweep", "search"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", default=parts, help=", ".join(parts))
    parser.add_argument("--scale", type=int, default=1)
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--cases", type=int, default=len(EPOCH_CASES), help="only the first few kinds of epoch")
    arguments, device, root = parser.parse_args(), choose_device("auto"), DataOptions().root
    DataStore().load(DatasetRef("cifar10", root))
    name = torch.cuda.get_device_name() if device.type == "cuda" else torch.backends.cpu.get_cpu_capability()
    print(f"{platform.machine()}, {name}, {CORES} cores, bfloat16: {has_bfloat16(device)}, torch {torch.__version__}")
    print("\n| Measure | Baseline | noisylab | Ratio | Note |\n|---|---|---|---|---|")
    bench = Bench(plain.Run(str(root), device=device.type), arguments.scale, arguments.precision, arguments.cases)
    measures: list[Callable[[], None]] = [getattr(bench, part) for part in arguments.parts]
    for measure in measures:
        measure()


if __name__ == "__main__":
    main()
