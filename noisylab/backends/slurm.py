"""A study as one SLURM job: its script, and Ray on the allocation's other nodes.

`python -m noisylab.backends.slurm ADDRESS FOLDER` is such a node. It lives until its standard input closes.
"""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from noisylab.backends.private_home import private_home
from noisylab.errors import InputError
from noisylab.isolation import TERMINATIONS, usable_cpus

NOTICE_SECONDS = 120  # before the time limit; SLURM may give it up to a minute earlier
SCRIPT = """#!/usr/bin/env bash
#SBATCH --job-name={name}
#SBATCH --ntasks-per-node=1
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@{notice}
{options}
cd {folder} || exit
# The study starts a Ray of its own over this allocation. Its data and models have been fetched.
export RAY_ADDRESS=slurm HF_HUB_OFFLINE=1 PYTHONUNBUFFERED=1{variables}
began=$(date +%s)
{command} &
study=$!

# SIGTERM makes the study save its work and end with the code 143.
trap 'out_of_time=yes; kill -TERM $study' USR1
trap 'kill -TERM $study' TERM
while kill -0 $study 2>/dev/null; do wait $study; done
wait $study
code=$?

if [ -n "$out_of_time" ] && [ $code = 143 ]; then
  if {has_saved}; then
    scontrol requeue "$SLURM_JOB_ID"
  else
    echo "Nothing was saved in this time, so the job is not queued again. Ask for more --time."
  fi
fi
exit $code
"""


def job_script(name: str, arguments: Sequence[str], options: Sequence[str], places: Sequence[Path]) -> str:
    """`places` are the local folders in which progress shows, as checkpoints or cached features."""
    words = shlex.join(map(str, places))
    saved = f"find {words} -newermt @$began \\( -name '*.pt' -o -name '*.sqlite' \\) 2>/dev/null | grep -q ."
    kept = [name for name in ("NOISYLAB_DATA", "HF_HOME") if name in os.environ]  # also under --export=NONE
    if any("\n" in word for word in (name, *options)):
        raise InputError("An option for sbatch cannot hold a line break.")
    return SCRIPT.format(
        name=_directive([name]),
        notice=NOTICE_SECONDS,
        options=f"#SBATCH {_directive(options)}\n" if options else "",
        folder=shlex.quote(str(Path.cwd())),
        variables="".join(f" {name}={shlex.quote(os.environ[name])}" for name in kept),
        command=shlex.join([sys.executable, "-m", "noisylab", "study", *arguments]),
        has_saved=saved if places else "true",
    )


def _directive(words: Sequence[str]) -> str:
    return " ".join(word if shlex.quote(word) == word else '"{}"'.format(word.replace('"', '\\"')) for word in words)


def submit(script: str) -> str:
    """Returns the job's id."""
    if not shutil.which("sbatch"):
        raise InputError("There is no sbatch here. Run this on the login node, or pass --print for the script.")
    sent = subprocess.run(["sbatch", "--parsable"], input=script, capture_output=True, text=True)
    if sent.returncode:
        raise InputError(sent.stderr.strip())
    return sent.stdout.strip().partition(";")[0]


def node_count() -> int:
    if "SLURM_JOB_NUM_NODES" not in os.environ:
        raise InputError("RAY_ADDRESS=slurm, but this is no SLURM job.")
    return int(os.environ["SLURM_JOB_NUM_NODES"])


@contextmanager
def other_nodes(address: str, home: Path) -> Iterator[None]:
    """They get Ray's token through the environment, and end with this block or with this process."""
    others = node_count() - 1
    step = [f"--nodes={others}", f"--ntasks={others}", "--ntasks-per-node=1", "--whole", "--overlap", "--export=ALL"]
    step += [f"--exclude={os.environ['SLURMD_NODENAME']}", "--quiet", "--wait=0", "--kill-on-bad-exit=0"]
    srun = subprocess.Popen(["srun", *step, sys.executable, "-m", __spec__.name, address, home], stdin=subprocess.PIPE)
    try:
        yield
    finally:
        with suppress(subprocess.TimeoutExpired):
            srun.communicate(timeout=20)
        srun.kill()


def serve_as_node(address: str, home: Path) -> None:
    """With free ports, and without `ray stop`, so that other jobs on this machine are left alone."""
    signal.pthread_sigmask(signal.SIG_BLOCK, TERMINATIONS)  # a signal to the whole job is for the driver to handle
    is_new = not home.exists()
    home.mkdir(mode=0o700, exist_ok=True)
    if home.stat().st_uid != os.getuid():
        raise PermissionError(f"{home} belongs to someone else.")
    options = [f"--address={address}", f"--num-cpus={usable_cpus()}", "--block", "--disable-usage-stats"]
    options += [f"--{name}=0" for name in ("min-worker-port", "max-worker-port", "dashboard-agent-listen-port")]
    command = [sys.executable, "-m", "ray.scripts.scripts", "start", *options]
    subprocess.Popen(command, env=os.environ | private_home(home), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    sys.stdin.read()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            process.kill()
    if is_new:
        shutil.rmtree(home, ignore_errors=True)


if __name__ == "__main__":
    serve_as_node(sys.argv[1], Path(sys.argv[2]))
