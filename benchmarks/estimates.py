"""`--dry-run`'s time and disk beside the real ones, for studies of different kinds: python -m benchmarks.estimates"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STUDIES = {
    "a sweep, MLP": "alpha_sweep --preset small --set seed=0",
    "a search, MLP": "dws_search",
    "four methods, ResNet-18": "baseline_table --preset small --set model.name=resnet18 --set seed=0 "
    "--set method.name=ce,coteaching,rent,elr --set noise.kind=symmetric --set noise.rate=0.5 --set train.epochs=6",
}
UNITS = {"s": 1, "min": 60, "hours": 3600, "kB": 1e-3, "MB": 1, "GB": 1e3}


def compare(arguments: str, folder: Path) -> str:
    command = [sys.executable, "-m", "noisylab", "study", *arguments.split(), "--out", "study"]
    promise = subprocess.check_output([*command, "--dry-run"], cwd=folder, text=True)
    seconds, disk = (float(value) * UNITS[unit] for value, unit in re.findall(r"about ([\d.]+) (\w+)", promise))
    start = time.perf_counter()
    subprocess.check_output(command, cwd=folder)
    taken, used = time.perf_counter() - start, sum(file.stat().st_size for file in folder.glob("study/**/*")) / 1e6
    return f"{seconds:.0f} s, {taken:.0f} s | {disk:.0f} MB, {used:.0f} MB"


if __name__ == "__main__":
    for name, arguments in STUDIES.items():
        with tempfile.TemporaryDirectory() as folder:
            print(f"| {name} | {compare(arguments, Path(folder))} |", flush=True)
