"""Does time grow faster than the work? Every method, estimator and command, at a size and at ten times it.

python -m benchmarks.scaling [methods] [epochs] [commands] [own] [files]
"""

import contextlib
import io
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.speed import TRIVIAL, timed
from noisylab import apply, fit, load_study, predict, train
from noisylab.config.resolving import resolve
from noisylab.data import DataStore
from noisylab.methods import METHODS
from noisylab.training.loop import Trainer
from noisylab.transition import TRANSITIONS

SIZES = 2000, 20_000
TRIALS = 200, 2000
BASE = {"data.name": "fashion-mnist", "data.test_size": 500, "model.name": "mlp", "train.threads": 1}
BASE |= {"recipe": "plain", "noise.kind": "symmetric", "noise.rate": 0.3, "train.warmup": 1, "train.epochs": 2}
BASE |= {"validation.score": "plain"}  # the corrected one costs what the `hoc` row does


def methods() -> None:
    """Whole trials, in processor time."""
    cases = [{"method.name": name, "transition.name": "oracle"} for name in sorted(METHODS)]
    cases += [{"method.name": "rent", "transition.name": name} for name in sorted(TRANSITIONS.keys() - {"file"})]
    print(f"| Method, estimator | {SIZES[0]} images | {SIZES[1]} images | Growth |\n|---|---|---|---|")
    for case in [cases[-1], *cases]:  # the first run pays for imports
        seconds = []
        for size in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                start = time.process_time()
                train(BASE | case | {"data.train_size": size}, folder)
                seconds.append(time.process_time() - start)
        small, large = seconds
        print(f"| {', '.join(case.values())} | {small:.2f} s | {large:.2f} s | {large / small:.1f}x |", flush=True)
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB\n")


def epochs() -> None:
    """An epoch's time beside cross-entropy's, and the arithmetic of its forward and backward passes beside that."""
    settings = BASE | {"model.name": "cnn", "data.train_size": 1423, "data.augment": "flip-crop", "train.epochs": 20}

    store = DataStore()

    def cost(name: str) -> np.ndarray:
        trainer = Trainer.of(resolve(settings | {"method.name": name, "transition.name": "oracle"}, store), store)
        trainer.run(2)
        trainer.prepare()
        if name == "cores-star":  # its second stage is the one that differs
            trainer.finished = trainer.length - 4
        with FlopCounterMode(display=False) as counter:
            trainer.run_epoch()
        start = time.process_time()
        trainer.run_epoch(), trainer.run_epoch()
        return np.array([time.process_time() - start, counter.get_total_flops()])

    train(settings | {"train.epochs": 1}, tempfile.mkdtemp())
    print("| Method | Time | Arithmetic |\n|---|---|---|")
    for name in sorted(METHODS):
        seconds, flops = cost(name) / cost("ce")
        print(f"| {name} | {seconds:.1f}x | {flops:.1f}x |", flush=True)


def commands() -> None:
    study = ["study", "space.yaml", "--out", "study"]
    steps = {"study": study, "study, all done": study, "--dry-run": [*study, "--dry-run"]}
    steps |= {"report": ["report", "study"], "sync": ["sync", "study"], "--help": ["--help"]}
    steps |= {"status": ["status", "study"], "table": ["table", "study", "--out", "table"]}
    steps |= {"drop a tenth": ["drop", "study", "--where", "seed=0"], "free": ["free", "study"]}
    for count in TRIALS:
        choices = {"train.lr": [1e-4 * (1 + n) for n in range(count // 10)]}
        space = {"base": TRIVIAL, "choices": choices, "seeds": list(range(10))}
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "space.yaml").write_text(json.dumps(space))
            for name, words in steps.items():
                print(f"{count} trials, {name}: {timed(['noisylab', *words], folder=folder)[0]:.1f} s", flush=True)
            print(f"{count} trials, load_study: {seconds_of(load_study, Path(folder, 'study')):.1f} s", flush=True)


def seconds_of(work: Callable[..., object], *arguments: object, **options: object) -> float:
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        work(*arguments, **options)
    return time.perf_counter() - start


def write_images(folder: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    patterns = rng.integers(200, size=(10, 8, 8, 3)).repeat(8, axis=1).repeat(8, axis=2)
    for n in range(count):
        (place := folder / str(n % 10)).mkdir(parents=True, exist_ok=True)
        Image.fromarray((patterns[n % 10] + rng.integers(56, size=(64, 64, 1))).astype(np.uint8)).save(
            place / f"{n}.jpg"
        )


def write_table(path: Path, rows: int) -> None:
    """Twenty numbers and a category per row; a fifth of the labels are wrong."""
    rng = np.random.default_rng(0)
    centres, clean = rng.normal(size=(5, 20)), rng.integers(5, size=rows)
    labels = np.where(rng.random(rows) < 0.2, (clean + rng.integers(1, 5, rows)) % 5, clean)
    table = pd.DataFrame((centres[clean] + rng.normal(size=(rows, 20))).round(3)).add_prefix("x")
    table.assign(site=rng.choice(["north", "south"], rows), label=labels).to_csv(path, index_label="id")


def own() -> None:
    """Users' own data. The memory is that of the command's own process at its peak."""
    measured = (
        "import resource, noisylab.cli as c; c.app(standalone_mode=False); print(resource.getrusage(0).ru_maxrss)"
    )
    one_epoch = ["--set", "train.epochs=1", "--set", "train.warmup=0", "--set", "validation.score=plain"]
    for images, rows in ((10_000, 100_000), (100_000, 1_000_000)):
        steps = {
            f"train, {images:,} image files": ["train", "--out", "trial", "--set", "data.name=images", *one_epoch],
            f"fit, {rows:,} rows": ["fit", "table.csv", "--out", "fit", "--time-budget", "30"],
            f"predict, {rows:,} rows": ["predict", "fit", "table.csv", "--out", "predictions.csv"],
        }
        with tempfile.TemporaryDirectory() as folder:
            write_images(Path(folder, "images"), images)
            write_table(Path(folder, "table.csv"), rows)
            for name, words in steps.items():
                start = time.perf_counter()
                lines = subprocess.check_output(
                    [sys.executable, "-c", measured, *words], cwd=folder, text=True
                ).splitlines()
                found = [line for line in lines if line.startswith(("Noise", "completed"))]
                print(
                    f"{name}: {time.perf_counter() - start:.0f} s, {int(lines[-1]) / 2**20:.1f} GB", *found, flush=True
                )


def write_files(folder: Path, rows: int) -> dict[str, dict[str, object]]:
    """One table in each format, as texts, and with three votes a row. Returns what `fit` needs for each file."""
    write_table(folder / "table.csv", rows)
    table, rng = pd.read_csv(folder / "table.csv"), np.random.default_rng(0)
    table.to_csv(folder / "table.csv.gz", index=False)
    table.to_parquet(folder / "table.parquet")
    table.to_excel(folder / "table.xlsx", index=False)
    table.to_json(folder / "table.jsonl", orient="records", lines=True)
    words = np.array(["".join(letters) for letters in rng.choice(list("abcdefghijklmnopqrstuvwxyz"), (5000, 6))])
    texts = map(" ".join, words[rng.integers(1500, size=(rows, 20)) + 800 * table.label.to_numpy()[:, None]])
    table[["id", "label"]].assign(text=list(texts)).to_csv(folder / "texts.csv", index=False)
    votes = pd.concat([table[["id", "label"]].assign(annotator=rng.integers(30, size=rows) + 30 * n) for n in range(3)])
    votes["label"] = np.where(rng.random(len(votes)) < 0.2, rng.integers(5, size=len(votes)), votes.label)
    votes.to_csv(folder / "votes.csv", index=False)
    table.drop(columns="label").to_csv(folder / "voted.csv", index=False)
    options: dict[str, dict[str, object]] = {file.name: {} for file in sorted(folder.glob("table.*"))}
    options["texts.csv"] = {"settings": {"data.text_encoder": "none"}}
    return options | {"voted.csv": {"annotations": folder / "votes.csv"}}


def files() -> None:
    """From Python. A budget of a second leaves each fit the work that it cannot cut."""
    print("| File | Rows | fit | predict | apply |\n|---|---|---|---|---|")
    for rows in (5000, 50_000):
        with tempfile.TemporaryDirectory() as folder:
            for name, options in write_files(Path(folder), rows).items():
                data, out, mended = (Path(folder, prefix + name) for prefix in ("", "fit-", "mended-"))
                seconds = [seconds_of(fit, data, out, time_budget=1, track=False, **options)]
                seconds += [seconds_of(predict, out, data), seconds_of(apply, out, out=mended)]
                print(f"| {name} | {rows:,} |", *(f"{value:.1f} s |" for value in seconds), flush=True)


if __name__ == "__main__":
    parts = {"methods": methods, "epochs": epochs, "commands": commands, "own": own, "files": files}
    for part in sys.argv[1:] or parts:
        parts[part]()
