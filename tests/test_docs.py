import re
import runpy
from pathlib import Path

import yaml

from noisylab import Study
from noisylab.methods import METHODS
from noisylab.transition import TRANSITIONS

DOCS = Path(__file__).parent.parent / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def test_the_reference_is_what_the_registries_say():
    assert (DOCS / "reference.md").read_text("utf-8") == runpy.run_path(DOCS / "generate.py")["reference"]()


def test_the_methods_page_covers_every_name():
    page = (DOCS / "methods.md").read_text("utf-8")
    assert not [name for name in (*METHODS, *TRANSITIONS) if f"`{name}`" not in page]


def test_the_example_spaces_resolve():
    spaces = blocks("spaces.md", "yaml")
    assert len(spaces) >= 3 and all(list(Study(yaml.safe_load(space)).plan().samples()) for space in spaces)


def test_the_example_method_and_estimator_train(monkeypatch):
    *plugins, program = blocks("extending.md", "python")
    Path("mine.py").write_text("\n".join(plugins))
    Path("program.py").write_text(program)
    monkeypatch.syspath_prepend(".")
    assert runpy.run_path("program.py")["result"].summary()["test_acc"] > 0.6
