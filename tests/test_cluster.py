"""The shipped cluster files: the real `ray up` on three hosts in namespaces of their own, and AWS's offline."""

import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import yaml
from helpers import finish, sets, write_tutorial
from study_checks import assert_same_trials, finished_rows, trials_of, wait_until

ROOT = Path(__file__).parent.parent
NAMESPACES = ["unshare", "--net", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
HEAD, WORKERS = "10.77.0.11", ["10.77.0.12", "10.77.0.13"]
SWEEP = sets({"train.epochs": 40, "train.checkpoint_seconds": 0.2, "train.diagnostics": False})


def test_the_aws_file_passes_rays_and_botocores_validation():
    import botocore.session
    from botocore.validate import ParamValidator
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = yaml.safe_load((ROOT / "cluster.yaml").read_text())
    validate_config(prepare_config(config))
    request = botocore.session.get_session().get_service_model("ec2").operation_model("RunInstances").input_shape
    for kind in config["available_node_types"].values():
        errors = ParamValidator().validate(kind["node_config"] | {"MinCount": 1, "MaxCount": 1}, request)
        assert not errors.has_errors(), errors.generate_report()
    on_premises = yaml.safe_load((ROOT / "deploy" / "on-prem.yaml").read_text())
    assert all(config[key] == on_premises[key] for key in config if key.endswith(("ray_commands", "mounts")))


def test_a_cluster_scaled_to_zero_counts_the_gpus_that_it_can_start():
    from noisylab import InputError
    from noisylab.backends.cluster import Cluster
    from noisylab.backends.preflight import feasible_resources

    cluster = Cluster("AWS", Path(), True, yaml.safe_load((ROOT / "cluster.yaml").read_text()))
    resources = feasible_resources(cluster, {"auto"}, threads=1)
    assert resources.for_ray == {"cpu": 1, "gpu": 1} and cluster.slots(resources) == 8
    with pytest.raises(InputError, match="No node can run a trial"):
        feasible_resources(cluster, {"auto"}, threads=9)


class Laptop:
    """The machine from which the user runs `ray up`."""

    def __init__(self, scratch, launcher):
        self.shared, self.key, self.file = scratch / "shared", scratch / "key", scratch / "on-prem.yaml"
        self.first_process = psutil.Process(launcher.pid).children()[0].pid
        self.shared.mkdir()
        text = (ROOT / "deploy" / "on-prem.yaml").read_text()
        small = "--num-cpus={} --object-store-memory=100000000"
        for blank, value in {
            "YOUR_HEAD_IP": HEAD,
            "YOUR_WORKER_IP": WORKERS[0],
            "YOUR_OTHER_WORKER_IP": WORKERS[1],
            "YOUR_USER": "root",
            "~/.ssh/noisylab": self.key,
            "/YOUR/SHARED/DIRECTORY": f"{self.shared} {sys.prefix}",
            "start.sh head": f"start.sh head {small.format(0)}",
            "start.sh worker": f"start.sh worker {small.format(1)}",
        }.items():
            assert blank in text
            text = text.replace(blank, str(value))
        self.file.write_text(text)

    def start(self, *command):
        home = {"HOME": "/home/lab", "TMPDIR": "/home/lab/tmp", "RAY_USAGE_STATS_ENABLED": "0"}
        environment = home | {"PATH": f"{Path(sys.executable).parent}:/usr/sbin:/usr/bin:/bin"}
        inside = ["nsenter", "--target", self.first_process, "--net", "--mount", "--uts", "--pid", f"--wd={ROOT}"]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(list(map(str, [*inside, *command])), env=environment, text=True, **pipes)

    def ray(self, verb, *arguments, expected=0):
        return finish(self.start("ray", verb, self.file, *arguments), expected, timeout=600)

    def ssh(self, host, command, *options):
        quiet = ["-o", "StrictHostKeyChecking=no", "-o", "LogLevel=ERROR", "-i", self.key]
        return self.start("ssh", *quiet, *options, host, f". ~/.noisylab/env; {command}")


@pytest.fixture(scope="module")
def laptop(tmp_path_factory):
    for program in ("ssh", "rsync", "ip", "nsenter", "pgrep", "curl", "/usr/sbin/sshd"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    if subprocess.run([*NAMESPACES, "true"], capture_output=True).returncode:
        pytest.skip("creating namespaces needs root")
    if any(path.is_relative_to("/home") for path in (ROOT, Path(sys.prefix), Path(sys.base_prefix))):
        pytest.skip("the test hosts hide /home, where this checkout or Python is")
    scratch = tmp_path_factory.mktemp("hosts")
    launcher = subprocess.Popen([*NAMESPACES, "bash", ROOT / "tests" / "hosts.sh", scratch])
    try:
        wait_until((scratch / "ready").exists, 30)
        laptop = Laptop(scratch, launcher)
        laptop.ray("up", "-y", "--no-config-cache")
        yield laptop
    finally:
        launcher.kill()
        launcher.wait()


# Only the head's copy of the code gets this line, so a host that leaves its name has run the driver's code.
MARK = "__import__('pathlib').Path('{}', 'ran-on-' + __import__('platform').node()).touch()"
SAY_WHERE = """
import os, platform
LossMemory.train = lambda self, mode: print(platform.node(), os.path.exists(__file__))
"""
READ_MLFLOW = """
import mlflow
runs = mlflow.search_runs(experiment_names=["alpha_sweep-demo"])
print(len(runs), runs["tags.noisylab.key"].nunique(), *runs.status.unique(), runs["metrics.test_acc"].sum().round(6))
"""


@pytest.mark.slow
def test_the_sweep_spreads_over_the_workers_and_outlives_its_connection(laptop):
    finish(laptop.ssh(HEAD, f'echo "{MARK.format(laptop.shared)}" >> noisylab/noisylab/backends/worker.py'))
    study = laptop.shared / "alpha_sweep-demo"
    connection = laptop.ssh(HEAD, f"cd noisylab && python -m studies.alpha_sweep {' '.join(SWEEP)}", "-tt")
    wait_until(lambda: finished_rows(study) or connection.poll() is not None, 300)
    assert connection.poll() is None, connection.communicate()[0]
    psutil.Process(connection.pid).children()[0].kill()
    wait_until((study / "report.html").exists, 300)
    assert trials_of(study).status.tolist() == ["completed"] * 27
    assert {"ran-on-host12", "ran-on-host13"} <= {path.name for path in laptop.shared.iterdir()}

    (laptop.shared / "read.py").write_text(READ_MLFLOW)
    expected = f"27 27 FINISHED {trials_of(study).test_acc.sum().round(6)}"
    wait_until(lambda: expected in laptop.ray("exec", f"python {laptop.shared}/read.py"), 60)


@pytest.mark.slow
def test_the_tutorials_plugin_runs_on_workers_that_have_never_seen_it(laptop):
    study, sent = laptop.shared / "compare", laptop.shared / "tutorial"
    sent.mkdir()
    write_tutorial(sent)
    with (sent / "memory.py").open("a") as file:
        file.write(SAY_WHERE)
    finish(laptop.ssh(HEAD, f"mv {sent} ~/tutorial"))
    brief = sets({"search.trials": 1, "seed": 0, "train.epochs": 5})
    finish(laptop.ssh(HEAD, f"cd tutorial && noisylab study compare.yaml --out {study} {' '.join(brief)}"))
    trials = trials_of(study)
    assert set(trials.status) == {"completed"} and (trials.kept_precision.dropna() > 0.6).sum() == 6  # 60% are right
    printed = {line for file in study.glob("trials/*/output.txt") for line in file.read_text().splitlines()}
    assert printed and printed <= {"host12 False", "host13 False"}


@pytest.mark.slow
def test_lost_nodes_lose_no_work(laptop):
    study, rng = laptop.shared / "hurt", random.Random(0)
    command = f"cd noisylab && python -m studies.alpha_sweep --out {study} {' '.join(SWEEP)}"
    driver = laptop.start("ray", "exec", laptop.file, command)
    wait_until(lambda: len(finished_rows(study)) > rng.randint(1, 8), 300)
    time.sleep(rng.uniform(0, 1))
    kept = finished_rows(study)
    for host in WORKERS:  # both, so that the study must wait for the autoscaler to bring one back
        finish(laptop.ssh(host, r"pkill -9 -f '^ray::|^\S*/raylet '"))  # the host has a PID namespace of its own
    finish(driver, timeout=600)
    assert kept.items() <= finished_rows(study).items()
    assert_same_trials(study, laptop.shared / "alpha_sweep-demo")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prefix", "arguments", "message"),
    [
        ("RAY_AUTH_TOKEN=" + "0" * 64, "--set seed=9", "Cannot join Ray"),
        ("", "--set train.device=cuda", "no node has a GPU"),
        ("", "", "cannot see /home/lab/alone"),
    ],
)
def test_what_cannot_work_is_refused_and_named(laptop, prefix, arguments, message):
    command = f"{prefix} python -m studies.alpha_sweep --out ~/alone {arguments}"
    assert message in finish(laptop.ssh(HEAD, command), expected=2)


@pytest.mark.slow
def test_mlflow_and_the_dashboard_listen_on_loopback_and_ray_down_ends_the_head(laptop):
    def listeners():
        return finish(laptop.ssh(HEAD, "/usr/bin/ss -ltnH"))

    assert "127.0.0.1:5000" in listeners() and "127.0.0.1:8265" in listeners()
    assert listeners().count(":5000 ") == listeners().count(":8265 ") == 1
    laptop.ray("down", "-y")
    wait_until(lambda: not any(port in listeners() for port in (":5000 ", ":6379 ")), 60)
