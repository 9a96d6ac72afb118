"""A study's folder in an object store, against SeaweedFS's S3 server on loopback."""

import json
import shutil
import subprocess
from contextlib import suppress

import boto3
import pytest
from helpers import TINY, finish, free_port, timeless
from study_checks import wait_until

from noisylab import InputError, train
from noisylab.files import locate
from noisylab.storage.lease import sole_driver
from noisylab.storage.study_store import StudyStore

pytestmark = pytest.mark.slow


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS (weed) is not installed")
    ports = {name: free_port() for name in ("master", "volume", "filer", "s3")}
    flags = [f"-{name}.port={port}" for name, port in ports.items()] + [f"-{n}.port.grpc={free_port()}" for n in ports]
    command = ["weed", "server", "-s3", f"-dir={tmp_path}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", *flags]
    command += ["-master.telemetry=false", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64"]
    for name, value in {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3']}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "not-for-the-report",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(name, value)

    def created():
        with suppress(Exception):
            boto3.client("s3").create_bucket(Bucket="lab")
            return boto3.client("s3").put_object(Bucket="lab", Key="ready", Body=b"ready")

    with (tmp_path / "weed.log").open("w") as log:
        server = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        wait_until(created, 90)
        yield "s3://lab"
    finally:
        server.kill()
        server.wait()


def test_a_study_runs_resumes_and_reports_in_a_bucket(bucket, tmp_path, python):
    space = {"base": TINY, "choices": {"method.name": ["rw", "rent"]}, "seeds": [0]}
    (tmp_path / "space.yaml").write_text(json.dumps(space))
    command, study = ["-m", "noisylab", "study", "space.yaml", "--out", f"{bucket}/study"], locate(f"{bucket}/study")
    finish(python(*command, cwd=tmp_path))
    assert "2 trials done" in finish(python(*command, "--set", "seed=0,1", cwd=tmp_path))

    record = StudyStore.read(study)
    assert len(record.entries) == 4 and not list(record.shared.glob("*.pt"))
    for key, entry in record.entries.items():
        assert timeless(record.trial(key).read().rows) == timeless(train(entry.settings, tmp_path / key).rows)
    (study / "report.html").unlink()
    finish(python("-m", "noisylab", "report", study, cwd=tmp_path))
    assert "4 completed" in (study / "report.html").read_text()
    assert not any(b"not-for-the-report" in file.read_bytes() for file in study.rglob("*") if file.is_file())

    with sole_driver(study), pytest.raises(InputError, match="Another process"), sole_driver(study):
        pass
