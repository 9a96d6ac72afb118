"""Does time grow faster than the work? Every method, estimator and command, at a size and at ten times it.

python -m benchmarks.scaling [methods] [commands]
"""

import json
import resource
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.speed import TRIVIAL, timed
from noisylab import train
from noisylab.methods import METHODS
from noisylab.transition import TRANSITIONS

SIZES = 2000, 20_000
TRIALS = 200, 2000


def methods() -> None:
    base = {"data.name": "fashion-mnist", "data.test_size": 500, "model.name": "mlp", "train.threads": 1}
    base |= {"noise.kind": "symmetric", "noise.rate": 0.3, "train.warmup": 1, "train.epochs": 2}
    base |= {"validation.score": "plain"}  # the corrected one costs what the `hoc` row does
    cases = [{"method.name": name, "transition.name": "oracle"} for name in sorted(METHODS)]
    cases += [{"method.name": "rent", "transition.name": name} for name in sorted(TRANSITIONS.keys() - {"file"})]
    print(f"| Method, estimator | {SIZES[0]} images | {SIZES[1]} images | Growth |\n|---|---|---|---|")
    for case in [cases[0], *cases]:  # the first run pays for imports
        seconds = []
        for size in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                start = time.perf_counter()
                train(base | case | {"data.train_size": size}, folder)
                seconds.append(time.perf_counter() - start)
        print(
            f"| {', '.join(case.values())} | {seconds[0]:.2f} s | {seconds[1]:.2f} s | {seconds[1] / seconds[0]:.1f}x |"
        )
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB\n")


def commands() -> None:
    study = ["study", "space.yaml", "--out", "study"]
    steps = {"study": study, "study, all done": study, "--dry-run": [*study, "--dry-run"]}
    steps |= {"report": ["report", "study"], "sync": ["sync", "study"], "--help": ["--help"]}
    for count in TRIALS:
        choices = {"train.lr": [1e-4 * (1 + n) for n in range(count // 10)]}
        space = {"base": TRIVIAL, "choices": choices, "seeds": list(range(10))}
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "space.yaml").write_text(json.dumps(space))
            for name, words in steps.items():
                print(f"{count} trials, {name}: {timed(['noisylab', *words], folder=folder)[0]:.1f} s", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["methods", "commands"]:
        {"methods": methods, "commands": commands}[part]()
