"""Keep the curves of full-length trials, and draw them: python -m benchmarks.reproduce [TRIAL ...]

Each trial's folder has the name of its curve, such as bae-rent. docs/results.md has the commands that train them.
"""

import sys
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

CURVES = Path(__file__).with_name("reproduced")
FIGURE = Path(__file__).parents[1] / "docs" / "images" / "reproduced.png"
COLUMNS = ["epoch", "warmup", "test_acc", "loss", "train_acc", "train_acc_clean", "memorized", "transition_error"]
PUBLISHED = {"bae-rent": ("RENT", 69.0), "bae-rw": ("RW", 62.6), "bae-ce": ("CE", 46.6), "li-causal": ("Causal", 90.4)}


def keep(trial: Path) -> None:
    rows = pd.read_json(trial / "metrics.jsonl", lines=True)
    rows.reindex(columns=[*COLUMNS, "seconds"]).round(4).to_csv(CURVES / f"{trial.name}.csv", index=False)


def draw() -> None:
    figure = Figure((9, 3.2), dpi=120, layout="constrained")
    accuracy, memorized = figure.subplots(1, 2)
    for file in sorted(CURVES.glob("*.csv")):
        curve, (name, published) = pd.read_csv(file), PUBLISHED[file.stem]
        (line,) = accuracy.plot(curve.epoch, 100 * curve.test_acc, lw=1, label=name)
        accuracy.axhline(published, color=line.get_color(), ls="--", lw=1, label=f"{name}, published")
        memorized.plot(curve.epoch, 100 * curve.memorized, lw=1)
        last = 100 * curve.test_acc.tail(10).mean()
        print(f"{name}: {len(curve)} epochs, {last:.1f} over the last ten, {curve.seconds.sum() / 3600:.1f} hours")
    accuracy.set(xlabel="epoch, warm-up included", ylabel="test accuracy (%)")
    memorized.set(xlabel="epoch, warm-up included", ylabel="wrong labels fitted with p > 0.5 (%)")
    accuracy.legend(loc="lower right")
    figure.savefig(FIGURE)


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        keep(Path(folder))
    draw()
