"""A warm-up is as large as a checkpoint, so a study keeps one only while another trial can use it."""

from collections import defaultdict
from pathlib import Path

from noisylab.spaces.plan import Job


class SharedWarmups:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.users: dict[str, set[str]] = defaultdict(set)  # for each warm-up's key, the trials that have not ended
        self.shared = {path.name.split("-")[1] for path in folder.glob("warmup-*-*.pt")}
        self.held: set[str] = set()  # for trials that a search may still propose

    def expect(self, job: Job, by_later_proposals: bool) -> None:
        if key := job.spec.warmup_key:
            self.users[key].add(job.key)
            if by_later_proposals:
                self.held.add(key)
            if by_later_proposals or len(self.users[key]) > 1:
                self.shared.add(key)

    def is_shared(self, job: Job) -> bool:
        return job.spec.warmup_key in self.shared

    def release(self, job: Job, proposals_go_on: bool) -> None:
        """Call it when a trial has ended."""
        key = job.spec.warmup_key or ""
        if job.key not in self.users[key]:  # it ended in an earlier run
            return
        self.users[key].remove(job.key)
        candidates = {key}
        if not proposals_go_on:
            candidates, self.held = candidates | self.held, set()
        for unused in [key for key in (candidates & self.shared) - self.held if not self.users[key]]:
            self.shared.remove(unused)
            for path in self.folder.glob(f"warmup-{unused}-*.pt"):
                path.unlink(missing_ok=True)
