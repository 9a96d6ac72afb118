"""Handing a study to SLURM."""

import os
from collections.abc import Sequence
from pathlib import Path

from noisylab.backends import slurm
from noisylab.files import is_local
from noisylab.isolation import isolated
from noisylab.spaces.plan import Plan
from noisylab.storage.study_store import StudyStore


def job_for(plan: Plan, folder: Path, arguments: Sequence[str], options: Sequence[str]) -> str:
    """The script that runs `noisylab study` with these arguments. What needs the internet is done here and now."""
    StudyStore.check_free(folder, plan.space)
    with isolated():
        specs = plan.fetch_data()
    # SQLite's locks are unreliable on a shared file system, so a job logs only to a server.
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    tracking = [] if uri and not uri.startswith(("sqlite:", "file:")) and "://" in uri else ["--no-mlflow"]
    caches = {spec.config.data.root / "features" for spec in specs if spec.config.data.features}
    places = [folder, *sorted(caches)] if is_local(folder) else []
    return slurm.job_script(plan.space.title, [*arguments, "--out", str(folder), *tracking], options, places)
