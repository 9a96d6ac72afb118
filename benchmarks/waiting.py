"""What people wait for, as whole commands, beside the same at an earlier commit.

    python -m benchmarks.waiting COMMIT [PART ...]        (`fit` needs `pip install cleanlab`)

Each command starts in an empty folder, so it also creates MLflow's store.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.scaling import write_table
from benchmarks.speed import CHECKOUT, say, timed
from noisylab.config.resolving import resolve
from noisylab.data import DatasetRef, DataStore
from noisylab.data.options import default_root
from noisylab.isolation import torch_defaults
from noisylab.training.hardware import tune_allocator
from noisylab.training.loop import Trainer

ONE_EPOCH = ["train.epochs=1", "train.warmup=0", "validation.score=plain", "train.diagnostics=false"]
PHOTO = 500, 375  # ImageNet's usual size


def compare(name: str, earlier: Path, *words: str) -> float:
    before, now = (timed(list(words), code=code)[0] for code in (earlier, CHECKOUT))
    say(name, before, now)
    return now


def demo(earlier: Path, scratch: Path) -> None:
    compare("alpha_sweep", earlier, "studies.alpha_sweep")


def small(earlier: Path, scratch: Path) -> None:
    compare("alpha_sweep --preset small", earlier, "studies.alpha_sweep", "--preset", "small")


def fit(earlier: Path, scratch: Path) -> None:
    for rows in (1000, 10_000):
        write_table(table := scratch / f"{rows}.csv", rows)
        ours = compare(f"fit on {rows:,} rows", earlier, "noisylab", "fit", str(table), "--out", "fit")
        say("the same, against cleanlab", timed(["benchmarks.waiting", "--cleanlab", str(table)])[0], ours)


def with_cleanlab(table: str) -> None:
    """Choose among three learners, flag and train again. This process has paid for our imports too."""
    from cleanlab.classification import CleanLearning

    from benchmarks.labels import LEARNERS, best_learner

    frame = pd.read_csv(table, index_col="id")
    x, y = pd.get_dummies(frame.drop(columns="label")).to_numpy(float), frame.label.to_numpy()
    CleanLearning(LEARNERS[best_learner(x, y)], find_label_issues_kwargs={"n_jobs": 1}).fit(x, y)


def features(earlier: Path, scratch: Path) -> None:
    words = _training_on(_photos(scratch / "few", 1000), "data.features=facebook/dinov2-small", "data.root=cache")
    compare("frozen features of 1,000 photos", earlier, *words)


def jpeg(earlier: Path, scratch: Path) -> None:
    """At this size the decoded pictures are too large to be held."""
    words = _training_on(_photos(scratch / "many", 4000), "model.name=cnn", "data.image_size=128", "train.epochs=2")
    compare("two epochs on 4,000 streamed photos", earlier, *words)


def _training_on(folder: Path, *settings: str) -> list[str]:
    chosen = dict(setting.split("=") for setting in (f"data.name={folder}", *ONE_EPOCH, *settings))
    return ["noisylab", "train", "--out", "trial", *(f"--set={key}={value}" for key, value in chosen.items())]


def _photos(folder: Path, count: int) -> Path:
    """CIFAR-10's pictures, enlarged and with grain, so that the files are as large as photographs."""
    dataset, rng = DataStore().load(DatasetRef("cifar10", default_root())), np.random.default_rng(0)
    grain = rng.integers(24, size=(*PHOTO[::-1], 1), dtype=np.uint8)
    for number, (image, label) in enumerate(
        zip(np.asarray(dataset.train_images)[:count], dataset.train_labels, strict=False)
    ):
        (place := folder / str(label)).mkdir(parents=True, exist_ok=True)
        enlarged = np.asarray(Image.fromarray(image).resize(PHOTO)).clip(0, 231) + grain
        Image.fromarray(enlarged).save(place / f"{number}.jpg", quality=90)
    return folder


def causal(earlier: Path, scratch: Path) -> None:
    """Today's co-teaching stands in the baseline's place. Their epochs take turns, on one core."""
    settings = {"data.name": "fashion-mnist", "data.train_size": 1280, "data.val_fraction": 0, "train.warmup": 0}
    settings |= {"method.noise_rate": 0.4, "recipe": "plain"}
    store = DataStore()
    tune_allocator()

    def seconds(trainer: Trainer) -> float:
        start = time.perf_counter()
        trainer.prepare()
        trainer.run_epoch()
        return time.perf_counter() - start

    with torch_defaults(1):
        pair = [Trainer.of(resolve(settings | {"method.name": n}, store), store) for n in ("coteaching", "causal")]
        baseline, ours = np.median([[seconds(trainer) for trainer in pair] for _ in range(8)][1:], axis=0)
    say("a causal epoch with ResNet-18, against co-teaching", baseline, ours, f"{ours / baseline:.2f} times its time")


def main(commit: str, *names: str) -> None:
    parts = {part.__name__: part for part in (demo, small, fit, features, jpeg, causal)}
    print("| Measure | Baseline | noisylab | Ratio | Note |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as earlier, tempfile.TemporaryDirectory() as scratch:
        archive = subprocess.check_output(["git", "archive", commit], cwd=CHECKOUT)
        subprocess.run(["tar", "x", "-C", earlier], input=archive, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", earlier, CHECKOUT / "noisylab"], check=True)
        for name in names or parts:
            parts[name](Path(earlier), Path(scratch))


if __name__ == "__main__":
    if sys.argv[1] == "--cleanlab":
        with_cleanlab(sys.argv[2])
    else:
        main(*sys.argv[1:])
