"""Machines that are not ours: a GPU that cannot be used, AWS's set-up, Kubernetes, a growing cluster, the doctor."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import torch
import yaml
from helpers import finish, sets, tiny_checkpoint
from typer.testing import CliRunner

from noisylab import InputError, devices
from noisylab.cli import app
from noisylab.doctor.gpu import epochs_per_hour

ROOT = Path(__file__).parent.parent
WITH_AN_APPLE_GPU = """
import functools, os, runpy
from noisylab.backends import QUIET
os.environ.update(QUIET, CUDA_VISIBLE_DEVICES="7")
import ray
ray.init = functools.partial(ray.init, num_gpus=1)
runpy.run_module("studies.alpha_sweep", run_name="__main__")
"""


@pytest.mark.slow
def test_the_first_command_runs_on_the_cpu_and_says_so_where_ray_reports_a_gpu_that_torch_cannot_use(python, tmp_path):
    output = finish(python("-c", WITH_AN_APPLE_GPU, *sets({"seed": 0, "train.epochs": 2}), cwd=tmp_path))
    assert "and 1 GPUs" in output and "so the trials run on the CPU. PyTorch" in output and "9 completed" in output


def test_a_card_that_is_too_old_for_torch_is_passed_over_or_refused(monkeypatch, caplog):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore.")

    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", no_kernel)
    for name in ("gpu_fault", "best_device"):
        monkeypatch.setattr(devices, name, getattr(devices, name).__wrapped__)
    assert devices.choose_device("auto").type == "cpu" and "runs on the CPU" in caplog.text
    with pytest.raises(InputError, match=r"no kernel image is available for execution on the device\.$"):
        devices.choose_device("cuda")


def test_a_crowded_card_is_known_by_any_of_its_errors():
    texts = (
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate",
        "CUDA error: out of memory",
        "CUDA error",
    )
    assert [devices.is_out_of_memory(RuntimeError(text)) for text in texts] == [True, True, False]


REFUSING_PIP = "#!/bin/sh\necho 'error: externally-managed-environment' >&2; exit 1\n"
# The real one would download several gigabytes. Its environment has no pip either.
UV = """#!/bin/bash
echo "$@" >>~/uv.log
[ "$1" != venv ] || {python} -m venv --without-pip "${{@: -1}}"
"""


@pytest.mark.parametrize("role", ["head", "worker"])
def test_the_commands_that_ray_makes_of_the_aws_file_run_where_the_systems_pip_refuses(role, tmp_path):
    from ray.autoscaler._private.util import prepare_config

    def run(commands):
        environment = {"HOME": str(tmp_path), "PATH": f"{tmp_path / 'bin'}:/usr/bin:/bin"}
        lines = [f"touch ~/.bashrc; source ~/.bashrc; {command}" for command in commands]
        return [subprocess.run(["bash", "-c", line], env=environment, capture_output=True).returncode for line in lines]

    programs = {"pip": REFUSING_PIP, "pip3": REFUSING_PIP, "uv": UV.format(python=sys.executable)}
    for name, text in programs.items():
        (file := tmp_path / "bin" / name).parent.mkdir(exist_ok=True)
        file.write_text(text)
        file.chmod(0o755)
    (tmp_path / "noisylab" / "deploy").mkdir(parents=True)
    (tmp_path / "noisylab" / "deploy" / "setup.sh").write_text((ROOT / "deploy" / "setup.sh").read_text())
    written = yaml.safe_load((ROOT / "cluster.yaml").read_text())
    config = prepare_config(written)
    commands = config["initialization_commands"] + config[f"{role}_setup_commands"]
    assert commands == written["setup_commands"] and run(commands) == [0]
    assert f"--editable {tmp_path}/noisylab[aws,cluster] ray==" in (tmp_path / "uv.log").read_text()
    assert run(['[ "$(command -v python)" = ~/.noisylab/venv/bin/python ]']) == [0]
    del written["head_setup_commands"]
    assert run(prepare_config(written)["head_setup_commands"]) == [0, 1], "without our line, Ray adds its own"


def closed(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


# The fields of ray.io/v1 that the manifest may use, as KubeRay's API reference has them. Pods have Kubernetes' schema.
TEXT, NUMBER, FLAG, POD = ({"type": name} for name in ("string", "integer", "boolean", "object"))
GROUP = {"rayStartParams": {"type": "object", "additionalProperties": TEXT}, "template": POD}
WORKERS = closed(
    ["groupName", *GROUP], groupName=TEXT, replicas=NUMBER, minReplicas=NUMBER, maxReplicas=NUMBER, **GROUP
)
RAY_CLUSTER = closed(
    ["headGroupSpec"],
    rayVersion=TEXT,
    authOptions=closed(mode={"enum": ["disabled", "token"]}),
    enableInTreeAutoscaling=FLAG,
    autoscalerOptions=closed(idleTimeoutSeconds=NUMBER),
    headGroupSpec=closed(GROUP, **GROUP),
    workerGroupSpecs={"type": "array", "items": WORKERS},
)
RAY_JOB = closed(
    ["apiVersion", "kind", "metadata", "spec"],
    apiVersion={"const": "ray.io/v1"},
    kind={"const": "RayJob"},
    metadata=closed(["name"], name=TEXT),
    spec=closed(entrypoint=TEXT, shutdownAfterJobFinishes=FLAG, backoffLimit=NUMBER, rayClusterSpec=RAY_CLUSTER),
)


def test_the_kubernetes_manifest_fits_its_schemas_and_its_command_resolves(monkeypatch):
    import jsonschema
    import kubernetes_validate

    manifest = yaml.safe_load((ROOT / "deploy" / "rayjob.yaml").read_text())
    jsonschema.validate(manifest, RAY_JOB)
    cluster = manifest["spec"]["rayClusterSpec"]
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}} | group["template"]
        kubernetes_validate.validate(pod, kubernetes_validate.latest_version(), strict=True)
    pod["spec"]["containers"][0]["volumeMount"] = []
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(pod, kubernetes_validate.latest_version(), strict=True)
    assert f"ray=={cluster['rayVersion']}" in (ROOT / "deploy" / "setup.sh").read_text()
    monkeypatch.setattr("noisylab.scheduling.cost.TIMING_SECONDS", 0)
    words = manifest["spec"]["entrypoint"].removeprefix("python -m studies.").split()
    assert CliRunner().invoke(app, ["study", *words, "--dry-run"]).exit_code == 0


# Like an autoscaler that says nothing of its limits, it adds a node whenever all are busy, up to three.
GROWING = """
import os, pathlib, threading, time
from noisylab.backends import QUIET
os.environ.update(QUIET, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=os.urandom(32).hex())
(pathlib.Path.home() / "ray_bootstrap_config.yaml").write_text("{}")
import ray
from ray.cluster_utils import Cluster
from helpers import TINY
from noisylab import Study
from noisylab.data import features
from noisylab.metrics import METRICS, Metric

@METRICS.register("node")
class Node(Metric):
    def measure(self, method, truth):
        # No trial ends before all three nodes have one.
        pathlib.Path(HERE, "on-" + ray.get_runtime_context().get_node_id()).touch()
        deadline = time.time() + 60
        while len(list(pathlib.Path(HERE).glob("on-*"))) < 3 and time.time() < deadline:
            time.sleep(0.2)

def scale():
    for nodes in range(3):
        while len(list(pathlib.Path().glob("on-*"))) < nodes or not list(pathlib.Path().glob("cache/*/*")):
            time.sleep(0.2)
        time.sleep(3)
        cluster.add_node(num_cpus=1, object_store_memory=10**8)
    threading.Event().wait()  # the nodes' processes would end with this thread

HERE, features._encode = os.getcwd(), None  # the driver computes no features
cluster = Cluster(True, head_node_args={"num_cpus": 0, "include_dashboard": False, "object_store_memory": 10**8})
ray.init(cluster.address)
ray._private.utils.set_sigterm_handler = lambda _: None  # which only the main thread could do
threading.Thread(target=scale, daemon=True).start()
base = TINY | {"train.metrics": "node", "model.name": "mlp", "data.features": "model", "data.image_size": 16}
outcome = Study({"base": base | {"data.root": "cache"}, "seeds": range(4)}).run(track=False)
print(outcome.trials.status.tolist(), len(list(pathlib.Path().glob("on-*"))), "nodes")
ray.shutdown()
cluster.shutdown()
"""


@pytest.mark.slow
def test_a_cluster_that_scales_from_zero_computes_the_features_and_is_used_in_full(python, tmp_path):
    tiny_checkpoint("model")
    (tmp_path / "growing.py").write_text(GROWING)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as short:
        assert f"{['completed'] * 4} 3 nodes" in finish(python("growing.py", cwd=tmp_path, RAY_TMPDIR=short))


@pytest.mark.slow
def test_the_doctor_passes_this_machine_and_names_what_is_wrong_with_another(python, tmp_path):
    output = finish(python("-m", "noisylab", "doctor", cwd=tmp_path))
    assert all(f"\n{name} " in output for name in ("Data", "Temp", "Ray", "MLflow", "CPU", "GPU"))
    assert "it has run a task" in output and output.endswith("Studies will run here.\n")
    assert not (tmp_path / "mlflow.db").exists()
    broken = {
        "NOISYLAB_DATA": os.devnull,
        "MLFLOW_TRACKING_URI": "http://me:secret@127.0.0.1:1",
        "RAY_ADDRESS": "slurm",
    }
    output = finish(python("-m", "noisylab", "doctor", cwd=tmp_path, **broken), expected=1)
    assert output.count("FAILED") == 3 and "a ResNet learns" in output and "secret" not in output


def test_the_doctors_gpu_part_needs_none_of_the_platforms(python, tmp_path):
    imported = finish(python("-X", "importtime", "-m", "noisylab.doctor.gpu", cwd=tmp_path))
    assert not [name for name in ("ray", "mlflow", "optuna", "pandas", "sklearn") if f" {name}\n" in imported]
    assert torch.cuda.is_available() or "none can be used" in imported


@pytest.mark.slow
def test_trials_are_timed_side_by_side():
    assert epochs_per_hour({"train.batch_size": 32, "train.device": "cpu"}, trials=2, steps=4, seconds=0.2) > 0
