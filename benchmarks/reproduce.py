"""Train the papers' own protocols at full length, keep the curves, and draw them.

    python -m benchmarks.reproduce FOLDER [RUN ...] [--seeds 0 1 2] [--at-once 8]

Trials resume from FOLDER. `--at-once` is for a GPU, which they share. With no RUN, it draws the curves that are kept.
"""

import argparse
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.side_by_side import Turns
from noisylab.config.resolving import resolve
from noisylab.config.spec import specify
from noisylab.data import DataStore
from noisylab.storage.trial_folder import TrialFolder
from noisylab.training.hardware import tune_allocator
from noisylab.training.trial import Trial

CURVES = Path(__file__).with_name("reproduced")
FIGURE = Path(__file__).parents[1] / "docs" / "images" / "reproduced.png"
COLUMNS = ["epoch", "warmup", "test_acc", "loss", "train_acc", "train_acc_clean", "memorized", "transition_error"]
PAPERS = {"bae": "Bae et al.", "li": "Li et al."}

BOTH = {"recipe": "plain", "data.val_fraction": 0, "data.standardize": False, "train.checkpoint_seconds": 600}
BAE = BOTH | {"data.name": "cifar10", "noise.kind": "symmetric", "noise.rate": 0.5, "train.epochs": 200}
LI = BOTH | {"data.name": "fashion-mnist", "noise.kind": "instance", "noise.rate": 0.4, "train.epochs": 150}
LI |= {"method.name": "causal", "method.noise_rate": "oracle", "train.warmup": 0}


class Run(NamedTuple):
    label: str
    published: float | None
    settings: dict[str, Any]


RUNS = {
    "bae-rent": Run("RENT", 69.0, BAE | {"method.name": "rent", "transition.name": "anchors"}),
    "bae-rw": Run("RW", 62.6, BAE | {"method.name": "rw", "transition.name": "anchors"}),
    "bae-fl": Run("FL", 58.8, BAE | {"method.name": "fl", "transition.name": "anchors"}),
    "bae-ce": Run("CE", 46.6, BAE | {"method.name": "ce"}),
    "bae-rw-true": Run("RW, true T", 58.6, BAE | {"method.name": "rw", "transition.name": "oracle"}),
    "li-causal": Run("causal", 90.4, LI),
    "li-causal-attached": Run("causal, detach=false", None, LI | {"method.detach": False}),
    "li-causal-augmented": Run("causal, augmented", None, LI | {"data.augment": "flip-crop"}),
    "li-no-policy": Run("causal, no policy", 90.3, LI | {"method.policy": False}),
    "li-coteaching": Run("co-teaching", 75.4, LI | {"method.name": "coteaching"}),
}


def train(queue: Iterator[tuple[str, int]], out: Path, store: DataStore, turns: Turns | None = None) -> None:
    for run, seed in queue:
        name = f"{run}.{seed}" if seed else run
        spec, folder = specify(resolve(RUNS[run].settings | {"seed": seed}, store), store), TrialFolder(out / name)
        trial = Trial(spec, store, folder)
        folder.begin(spec.key, spec.config.flat())
        if turns:
            turns.share(trial.trainer)
        for _ in trial.epochs():
            curve = pd.DataFrame(trial.rows).reindex(columns=[*COLUMNS, "seconds"])
            curve.round(4).to_csv(CURVES / f"{name}.csv", index=False)


def draw() -> None:
    """Seed 0 of each run. Every seed's figures are printed."""
    papers = [paper for paper in PAPERS if any(CURVES.glob(f"{paper}-*.csv"))]
    figure = Figure((9, 3.2 * len(papers)), dpi=120, layout="constrained")
    for paper, (accuracy, memorized) in zip(papers, figure.subplots(len(papers), 2, squeeze=False), strict=True):
        for name, run in RUNS.items():
            if name.startswith(paper) and (file := CURVES / f"{name}.csv").exists():
                curve = pd.read_csv(file)
                (line,) = accuracy.plot(curve.epoch, 100 * curve.test_acc, lw=1)
                memorized.plot(curve.epoch, 100 * curve.memorized, lw=1, label=run.label)
                if run.published:
                    accuracy.axhline(run.published, color=line.get_color(), ls="--", lw=1)
        accuracy.set(title=f"{PAPERS[paper]}; dashed: published", xlabel="epoch", ylabel="test accuracy (%)")
        memorized.set(xlabel="epoch", ylabel="wrong labels fitted with p > 0.5 (%)")
        memorized.legend(fontsize="small")
    figure.savefig(FIGURE)
    for file in sorted(CURVES.glob("*.csv")):
        curve = pd.read_csv(file)
        last = 100 * curve.test_acc.tail(10).mean()
        print(f"{file.stem}: {len(curve)} epochs, {last:.1f} over the last ten, {curve.seconds.sum() / 60:.0f} minutes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("runs", nargs="*", metavar="RUN", help=", ".join(RUNS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--at-once", type=int, default=1)
    arguments = parser.parse_args()
    tune_allocator()
    queue = iter([(run, seed) for seed in arguments.seeds for run in arguments.runs])
    if arguments.at_once > 1:
        turns = Turns()
        turns.run([functools.partial(train, queue, arguments.folder, DataStore(), turns)] * arguments.at_once)
    else:
        train(queue, arguments.folder, DataStore())
    draw()


if __name__ == "__main__":
    main()
