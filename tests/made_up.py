"""Study folders with made-up scores, so that a test knows what a report must say."""

from pathlib import Path

from noisylab import Study
from noisylab.config.keys import digest
from noisylab.spaces.published import published_figure
from noisylab.storage.results import Result, Status
from noisylab.storage.study_store import Entry, StudyStore


def made_up(folder, space, scores, preset="demo", settings=None, tuned=()):
    """`scores` maps a config to its validation score and test accuracy, or to None for a run that diverges.

    `tuned` are choices that the space's search is to have found.
    """
    plan = (space if isinstance(space, Study) else Study(space)).plan(preset, settings or {})
    jobs = list(plan.jobs)
    for condition in plan.conditions:
        for choice in tuned:
            arm = next(n for n, axes in enumerate(plan.space.choices) if axes["method.name"] == choice["method.name"])
            jobs += [plan.job("search", condition, choice, 1000, arm), *plan.repeated("rerun", [condition], [choice])]
    with StudyStore.open(Path(folder).absolute(), plan.space) as store:
        for job in jobs:
            config, key = job.config.flat(), digest(job.config.flat())
            place = {
                name: getattr(job, name) for name in ("role", "condition", "choice", "settings", "proposal", "arm")
            }
            store.entries[key] = Entry(
                key=key, seed=job.config.seed, config=config, published=published_figure(job.config), **place
            )
            rows = _rows(scores(config), config["data.val_fraction"])
            store.trial(key).write_rows(rows)
            store.trial(key).write_status(key, Result(Status.COMPLETED if rows else Status.DIVERGED, "", rows))
        store.save()
    return Path(folder)


def _rows(scores, validated):
    if scores is None:
        return []
    row = {"warmup": False, "loss": 1.0, "seconds": 1.0, "val_acc": 0.5, "test_acc": scores[1]}
    if validated:
        row |= {"val_score": scores[0], "val_score_error": 0.01}
    return [row | {"epoch": epoch} for epoch in (1, 2, 3)]
