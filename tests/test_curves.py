"""What we compute stays as it is, unless a version says otherwise. See `curves.py` for how to record anew."""

import json

import pytest
from curves import CASES, STORED, agree, curve_of, versions_in, write_inputs
from helpers import resolve

from noisylab.config.trial_config import CHOSEN
from noisylab.transition import hoc

RECORDED = json.loads(STORED.read_text())


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("curves"))
        write_inputs(patch)
        yield folder


@pytest.fixture(autouse=True)
def beside_the_inputs(own_folder, inputs, monkeypatch):
    monkeypatch.chdir(inputs)


@pytest.mark.thorough
@pytest.mark.parametrize("case", CASES)
def test_a_curve_moves_only_with_a_version(case):
    assert versions_in(case) == RECORDED[case]["versions"], "run `python tests/curves.py`"
    assert agree(curve_of(case), RECORDED[case]["curves"]), "raise the version of the part that has changed"


@pytest.mark.thorough
def test_every_registered_part_has_a_curve():
    parts = {(section, part.name) for case in CASES.values() for section, part in resolve(case).components().items()}
    assert parts == {(section, name) for section, registry in CHOSEN.items() for name in registry}


@pytest.mark.parametrize(
    ("case", "target", "value"),
    [
        ("scorer", "noisylab.transition.hoc.neighbours", lambda x, k, find=hoc.neighbours: find(x, k + 1)[:, 1:]),
        ("Bae et al. rent", "noisylab.models.resnet.mean_over_positions", lambda x: 1.1 * x[0].mean(dim=1).T),
        ("noise symmetric", "noisylab.data.noise.draw", lambda rows, _: rows.argmax(axis=1)),
        ("method ce", "noisylab.training.loop.batches_of", lambda ids, size: ids.split(size)[:-1]),
    ],
)
def test_a_change_of_arithmetic_is_noticed(case, target, value, monkeypatch):
    monkeypatch.setattr(target, value)
    assert not agree(curve_of(case, folder=f"changed {case}"), RECORDED[case]["curves"])


def test_methods_and_estimators_are_not_cross_entropy_under_another_name():
    losses = {case: RECORDED[case]["curves"]["loss"][2:] for case in CASES if case.startswith(("method", "transition"))}
    del losses["transition dualt"], losses["transition file"]  # these are "method fl" and the oracle again
    alike = [(a, b) for a in losses for b in losses if a < b and losses[a] == pytest.approx(losses[b], rel=2e-3)]
    assert not alike
