"""Folders of earlier formats, damaged ones, copies, and the lease that keeps drivers apart."""

import errno
import json
import shutil
import time
from pathlib import Path

import pytest
from helpers import TINY, drive, timeless
from mlflow import MlflowClient
from typer.testing import CliRunner

from noisylab import InputError, Study, load_trained, report, sync, train
from noisylab.cli import app
from noisylab.files import locate, write_json
from noisylab.plugins import load_plugins
from noisylab.storage import lease
from noisylab.storage.study_store import StudyStore

TESTS = Path(__file__).parent
SWEEP = {"base": TINY, "choices": {"method.name": ["ce", "rw"]}, "seeds": [0]}


def stored(name):
    """A copy of a study that a released version wrote, and its space."""
    shutil.copytree(TESTS / "stored" / name, "study")
    shutil.copy(TESTS / "example_plugin.py", ".")
    return shutil.copy(TESTS / "stored" / f"{name}.yaml", f"{name.partition('-')[2]}.yaml")


def trial_files():
    return {path: path.read_bytes() for path in Path("study/trials").glob("*/*")}


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["format1-search", "format2-search"])
def test_a_stored_search_is_done_and_can_be_extended(name):
    space, before = stored(name), trial_files()
    keys = list(StudyStore.read(Path("study")).entries)
    again = CliRunner().invoke(app, ["study", space, "--out", "study"])
    assert again.exit_code == 0 and "6 trials done" in again.output and "Ray " not in again.output
    assert trial_files() == before and list(StudyStore.read(Path("study")).entries) == keys
    assert not drive(space)[1], "the migration is kept"
    ran = drive(space, {"search.trials": 6})[1]
    assert ran[0].role == "search" and not {entry.key for entry in ran} & set(keys)
    revived = {entry.key for entry in drive(space, {"pruning": "failures"})[1]}
    assert revived >= {path.parent.name for path, content in before.items() if b"ranked low" in content} != set()


def test_a_sweep_of_format_1_trains_only_its_plugin_and_what_was_computed_wrongly():
    space, before = stored("format1-sweep"), trial_files()
    old = {entry.name.partition(" |")[0]: key for key, entry in StudyStore.read(Path("study")).entries.items()}
    assert "6 completed" not in (page := report("study").read_text()) and "tempered" in page
    schedule, ran = drive(space)
    assert [entry.name.partition(" |")[0] for entry in ran] == ["tempered", "joint average=0.5"]
    assert before.items() <= trial_files().items() and schedule.results[old["ce lr=1e-09"]].status == "pruned"
    load_plugins(["example_plugin.py"])
    assert type(load_trained(f"study/trials/{old['tempered']}")[0]).__name__ == "Tempered"


def test_a_single_trial_of_format_1_is_the_same_trial():
    stored("format1-sweep")
    entry = next(iter(StudyStore.read(Path("study")).entries.values()))
    assert train(entry.settings, f"study/trials/{entry.key}", on_epoch=pytest.fail).status == "completed"


def test_a_causal_trial_of_format_1_keeps_its_reading():
    train(TINY | {"method.name": "causal", "method.detach": False}, "trial")
    settings = json.loads((config := Path("trial/config.json")).read_text())
    del settings["method.detach"]
    config.write_text(json.dumps(settings))
    assert not load_trained("trial")[0].options.detach


DAMAGE = {
    "empty": ("metrics.jsonl", lambda text: ""),
    "cut in a line": ("metrics.jsonl", lambda text: text[:100]),
    "cut after a line": ("metrics.jsonl", lambda text: text.splitlines(True)[0]),
    "foreign rows": ("metrics.jsonl", lambda text: '{"step": 1}\n' * 6),
    "missing": ("metrics.jsonl", None),
    "cut status": ("status.json", lambda text: text[:20]),
    "foreign status": ("status.json", lambda text: '["fine"]'),
    "another trial's status": ("status.json", lambda text: text.replace('"key": "', '"key": "0')),
}


@pytest.mark.thorough
@pytest.mark.parametrize("case", DAMAGE)
def test_a_damaged_trial_is_named_and_done_again(case, caplog):
    schedule, (entry, _) = drive(SWEEP)
    (name, damage), rows = DAMAGE[case], schedule.results[entry.key].rows
    path = Path("study/trials", entry.key, name).absolute()
    path.write_text(damage(path.read_text())) if damage else path.unlink()
    assert "1 unfinished" in report("study").read_text() and str(path) in caplog.text
    schedule, ran = drive(SWEEP)
    assert [again.key for again in ran] == [entry.key]
    assert timeless(schedule.store.result(entry.key).rows) == timeless(rows)


def test_a_cut_curve_of_format_1_is_noticed_too():
    space = stored("format1-search")
    key = list(StudyStore.read(Path("study")).entries)[-1]
    path = Path("study/trials", key, "metrics.jsonl")
    path.write_text("".join(path.read_text().splitlines(True)[:-1]))
    assert [entry.key for entry in drive(space)[1]] == [key]


@pytest.mark.parametrize("text", ["", "[1]", '{"name": "mine"}', '{"format": 1}', '{"format": 2, "space": 3}'])
def test_a_foreign_study_file_is_named_and_left_alone(text):
    Path("study").mkdir()
    Path("study/study.json").write_text(text)
    for call in (report, sync, lambda folder: Study(SWEEP).run(out=folder)):
        with pytest.raises(InputError, match=r"study\.json is (damaged|not a study)"):
            call("study")
    assert [path.read_text() for path in Path("study").iterdir()] == [text]


def test_a_figure_that_leaves_the_space_leaves_the_folder_but_the_users_own_stays():
    drive(SWEEP | {"figures": [{"kind": "points"}, {"kind": "curves"}]})
    report("study")
    Path("study/figures/curves_mine.png").write_bytes(b"my own picture")
    drive(SWEEP | {"figures": [{"kind": "points"}]})
    report("study")
    assert sorted(path.name for path in Path("study/figures").iterdir()) == [
        "curves_mine.png",
        "points.pdf",
        "points.png",
    ]


def test_a_copy_gets_its_own_experiment_and_a_moved_folder_keeps_its_own(tmp_path):
    def runs_by_folder():
        client = MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
        found = [experiment for experiment in client.search_experiments() if "noisylab.study" in experiment.tags]
        return {Path(e.tags["noisylab.folder"]).name: len(client.search_runs([e.experiment_id])) for e in found}

    drive(SWEEP), sync("study")
    drive(SWEEP, {"seed": [0, 1]}, folder=shutil.copytree("study", "copy")), sync("copy")
    assert runs_by_folder() == {"study": 2, "copy": 4}
    sync(shutil.move("study", "moved"))
    assert runs_by_folder() == {"moved": 2, "copy": 4}


def test_a_read_only_study_can_be_sent_to_mlflow(monkeypatch):
    def read_only(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    drive(SWEEP)
    before = {path: path.stat().st_mtime_ns for path in Path("study").rglob("*")}
    monkeypatch.setattr("filelock.FileLock.acquire", read_only)  # root may write whatever the permissions say
    assert sync("study") == 2 and {path: path.stat().st_mtime_ns for path in Path("study").rglob("*")} == before


def test_of_two_drivers_that_find_an_expired_lease_one_takes_it(monkeypatch, tmp_path):
    folder, is_held = locate(f"memory://{tmp_path.name}"), lease._is_held
    write_json(folder / f"{lease.CLAIM}1", {"host": "gone", "pid": 1, "until": time.time() - 1})
    quicker = lease.sole_driver(folder)

    def overtaken(claim):
        """The other driver takes the lease between our look and our claim."""
        found = is_held(claim)
        monkeypatch.undo()
        quicker.__enter__()
        return found

    monkeypatch.setattr(lease, "_is_held", overtaken)
    with pytest.raises(InputError, match="Another process"), lease.sole_driver(folder):
        pass
    quicker.__exit__(None, None, None)
    with lease.sole_driver(folder):
        assert [json.loads(path.read_text())["until"] > time.time() for path in folder.glob(".driver*")] == [True]
