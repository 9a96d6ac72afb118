"""A key changes when the result would, and only then."""

import importlib
import json
import shutil
import sys
from pathlib import Path

import pytest
import torch
from helpers import TINY, drive, finish, spec_of, tiny_checkpoint, trial_of

import noisylab
from noisylab import InputError, train
from noisylab.config.trial_config import CHOSEN
from noisylab.plugins import load_plugins

PLUGIN = """
import torch.nn.functional as F
from noisylab.methods import METHODS, SingleNetwork
{top}

@METHODS.register("mine")
class Mine(SingleNetwork):
    def loss(self, batch):
        {inside}
        return sign() * F.cross_entropy(self(batch.x), batch.y)
"""
SIGN = '"""A helper."""\ndef sign():\n    return +1\n'
# How the plugin gets at `sign`, and the files beside it. The last one defines it.
IMPORTS = {
    "a function": ("from helper import sign", "", {"helper.py": SIGN}),
    "a constant": (
        "from helper import S\nsign = lambda: S",
        "",
        {"helper.py": '"""A helper."""\nS = +1\n'},
    ),
    "through another": ("from first import sign", "", {"first.py": "from second import *", "second.py": SIGN}),
    "within a function": ("", "from helper import sign", {"helper.py": SIGN}),
    "a package": (
        "from tools import sign",
        "",
        {"tools/__init__.py": "from .signs import sign", "tools/signs.py": SIGN},
    ),
    "a bare folder": ("", "from tools.signs import sign", {"tools/signs.py": SIGN}),
    "by importlib": ("import importlib\nsign = importlib.import_module('helper').sign", "", {"helper.py": SIGN}),
    "another folder": (
        "import sys, pathlib\nsys.path.append(str(pathlib.Path(__file__).parent / 'lib'))\nfrom helper import sign",
        "",
        {"lib/helper.py": SIGN},
    ),
}
MINE = TINY | {"method.name": "mine"}


def write_plugin(top, inside, files, folder="code"):
    for name, text in (files | {"mine.py": PLUGIN.format(top=top, inside=inside)}).items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)
    return Path(folder, "mine.py"), Path(folder, list(files)[-1])


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("case", IMPORTS)
def test_an_edited_helper_makes_a_new_trial_and_an_edited_remark_does_not(case):
    plugin, helper = write_plugin(*IMPORTS[case])
    files = set(Path("code").rglob("*"))

    def run():
        schedule, ran = drive({"base": MINE, "seeds": [0], "pruning": "none"}, plugins=[plugin])
        return [schedule.results[entry.key].rows[-1]["loss"] for entry in ran]

    assert run()[0] > 0
    edit(helper, '"""A helper."""', '"""Reworded."""  # and remarked on')
    assert run() == []
    edit(helper, "+1", "-1")
    assert run()[0] < 0
    assert set(Path("code").rglob("*")) == files


def test_a_key_counts_the_code_that_python_has_imported_and_not_the_file(monkeypatch):
    _, helper = write_plugin("import helper\nsign = lambda: helper.sign()", "", {"helper.py": SIGN})
    monkeypatch.syspath_prepend("code")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for name in ("mine", "helper"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    try:
        importlib.import_module("mine")
        first = spec_of(MINE).key
        edit(helper, "+1", "-1")
        assert spec_of(MINE).key == first
        importlib.reload(sys.modules["helper"])
        assert spec_of(MINE).key != first
    finally:
        del sys.modules["mine"], sys.modules["helper"]


NOTEBOOK = """
import linecache, sys
del sys.modules["__main__"].__file__
def cell(text):
    name = f"<cell {len(linecache.cache)}>"
    linecache.cache[name] = len(text), None, text.splitlines(True), name
    exec(compile(text, name, "exec"), globals())
from helpers import spec_of
cell(open("code/mine.py").read())
for text in ("SIGN = 1\\ndef sign(): return SIGN", "def unused(): pass", "SIGN = -1"):
    cell(text)
    print(spec_of({"method.name": "mine"}).key)
"""


def test_in_a_notebook_a_key_follows_the_cells_that_the_method_uses(python, tmp_path):
    write_plugin("", "", {"notebook.py": NOTEBOOK})
    first, same, changed = finish(python("code/notebook.py", cwd=tmp_path)).split()[-3:]
    assert first == same != changed


def test_two_plugins_may_share_a_helper_but_not_a_helpers_name():
    first, _ = write_plugin("from helper import sign", "", {"second.py": "import mine, helper", "helper.py": SIGN})
    for _ in range(2):
        load_plugins([first, "code/second.py"])
    other, _ = write_plugin("", "", {"helper.py": SIGN}, folder="other")
    with pytest.raises(InputError, match="Two plugins have a module named"):
        load_plugins([first, other])


def test_a_key_ignores_places_and_devices():
    assert spec_of({}).key == spec_of({"data.root": "elsewhere", "train.device": "cpu", "train.lr": "1e-3"}).key
    assert spec_of({}).key != spec_of({"seed": 1}).key


def test_a_key_ignores_the_wording_of_our_own_code(python, tmp_path):
    copy = shutil.copytree(Path(noisylab.__file__).parent, tmp_path / "copy" / "noisylab")
    edit(copy / "methods" / "base.py", "The method interface.", "Other words.")
    edit(copy / "methods" / "weighting.py", "draw_count", "number_of_draws")
    program = "import noisylab, helpers; print(noisylab.__file__, helpers.spec_of({'method.name': 'rent'}).key)"
    file, key = finish(python("-c", program, cwd=copy.parent)).split()[-2:]
    assert Path(file).parent == copy and key == spec_of({"method.name": "rent"}).key


RENT = {"method.name": "rent", "noise.kind": "pairflip", "noise.rate": 0.1, "model.name": "linear"}
PARTS = [("method", "rent"), ("transition", "dualt"), ("noise", "pairflip"), ("model", "linear")]


@pytest.mark.parametrize(("section", "name"), [*PARTS, ("transition", "hoc"), ("model", "mlp"), ("method", "gce")])
def test_a_parts_version_changes_the_keys_of_those_that_use_it(section, name, monkeypatch):
    """`hoc` and `mlp` make the default scorer."""
    before = spec_of(RENT), spec_of(RENT | {"validation.score": "plain"})
    monkeypatch.setattr(CHOSEN[section][name], "version", 2)
    corrected, plain = spec_of(RENT), spec_of(RENT | {"validation.score": "plain"})
    assert (corrected.key != before[0].key) == (corrected.warmup_key != before[0].warmup_key) == (name != "gce")
    assert (plain.key != before[1].key) == ((section, name) in PARTS)


@pytest.mark.parametrize("name", ["LOOP_VERSION", "SCORER_VERSION"])
def test_the_loop_and_the_scorer_have_versions_too(name, monkeypatch):
    before = spec_of({}).key
    monkeypatch.setattr(f"noisylab.config.keys.{name}", 2)
    assert spec_of({}).key != before


def test_an_overwritten_encoder_gives_new_features():
    frozen = {"data.features": tiny_checkpoint("model"), "data.image_size": 16, "data.root": "cache"}
    first = train(TINY | frozen | {"model.name": "mlp"}, "first").rows[0]["loss"]
    tiny_checkpoint("model", seed=1)
    assert train(TINY | frozen | {"model.name": "mlp"}, "second").rows[0]["loss"] != first


def test_the_precision_is_recorded_and_work_is_not_shared_across_precisions(monkeypatch):
    settings = TINY | {"model.name": "cnn", "model.width": 2, "method.name": "rw", "data.train_size": 40}
    settings |= {"validation.score": "corrected", "validation.model": "cnn", "validation.transition": "anchors"}
    for precision in ("float32", "bfloat16"):
        monkeypatch.setattr("noisylab.training.hardware.has_bfloat16", lambda _, name=precision: name == "bfloat16")
        trial = trial_of(settings | {"train.diagnostics": False}, precision, Path("shared"))
        assert len(list(trial.epochs())) == 6 and trial.result.summary()["precision"] == precision
    assert len(list(Path("shared").glob("warmup-*.pt"))) == len(list(Path("shared").glob("scoring-*.pt"))) == 2


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_half_precision_checkpoint_is_fine_tuned_in_float32(dtype):
    from transformers import AutoModel

    AutoModel.from_pretrained(tiny_checkpoint("full")).to(dtype).save_pretrained("half")
    assert json.loads(Path("half/config.json").read_text())["dtype"] in str(dtype)
    settings = {"model.name": "pretrained", "model.checkpoint": "half", "model.size": 16, "train.lr": 1e-6}
    settings |= {"data.train_size": 40, "train.epochs": 1, "train.precision": "float32", "validation.score": "plain"}
    assert train(settings, "trial").status == "completed"
    weights = [value for value in torch.load("trial/checkpoint.pt")["method"].values() if value.dim() == 4]
    assert all(value.dtype == torch.float32 and not torch.equal(value, value.to(dtype).float()) for value in weights)
