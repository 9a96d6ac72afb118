"""What we compute stays as it is, unless a version says otherwise."""

import json

import pytest
from curves import CASES, STORED, agree, curve_of, write_inputs


@pytest.mark.parametrize("case", CASES)
def test_a_curve_has_not_moved(case, monkeypatch):
    write_inputs(monkeypatch)
    assert agree(curve_of(case), json.loads(STORED.read_text())[case]["curves"])
