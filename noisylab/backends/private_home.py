"""A home folder for the Ray processes that we start, and how to tell that a cluster is there instead."""

import os
import site
import sys
from pathlib import Path

from noisylab.spaces.yaml_files import read_yaml

BOOTSTRAP = "ray_bootstrap_config.yaml"  # `ray up` leaves this in the head's home folder


def private_home(home: Path) -> dict[str, str]:
    """The variables to start them with."""
    # Ray has no switch for its cloud-metadata probe, but skips it if this file is in its home folder.
    (home / BOOTSTRAP).write_text("{}")
    return {"HOME": str(home), "TMPDIR": str(home), "PYTHONUSERBASE": site.getuserbase()}


def ray_address() -> str:
    """`local` is an embedded Ray, and `slurm` one over this job's allocation."""
    bootstrap = Path.home() / BOOTSTRAP
    return os.environ.get("RAY_ADDRESS") or ("auto" if bootstrap.exists() and read_yaml(bootstrap) else "local")


def has_cluster() -> bool:
    """Without importing Ray."""
    return ray_address() != "local" or ("ray" in sys.modules and sys.modules["ray"].is_initialized())
