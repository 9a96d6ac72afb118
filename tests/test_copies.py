"""Copies and named groups stay on one side of every split, and are reported."""

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import resolve
from hypothesis import given
from hypothesis import strategies as st
from own_files import read
from PIL import Image

from noisylab import InputError
from noisylab.data import DataStore
from noisylab.data.copies import near_copies, without_repeats
from noisylab.data.neighbours import nearest_others
from noisylab.data.splits import choose_examples
from noisylab.fitting.folds import deal_folds

ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 8))).add_prefix("x").assign(label=np.arange(200) % 2)


def saved(frame, name="t.csv"):
    frame.to_csv(name, index=False)
    return name


def sides(settings, of):
    """What `of` has in the validation split, and in the training one."""
    data = resolve({"data.name": "t.csv"} | settings).data
    ids, held_out, _ = choose_examples(DataStore().load(data.ref), data, seed=0)
    return set(of[ids[:held_out]]), set(of[ids[held_out:]])


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_a_studys_validation_split_parts_no_copies(jitter):
    rows = pd.concat([ROWS] * 3)
    saved(rows.assign(x0=rows.x0 + jitter * np.random.default_rng(1).normal(size=600)))
    assert not set.intersection(*sides({}, rows.index))
    assert set.intersection(*sides({"data.copies": "apart"}, rows.index))


def test_a_named_group_is_never_parted_and_is_no_feature():
    saved(rows := ROWS.assign(patient=np.arange(200) // 5))
    assert not set.intersection(*sides({"data.group": "Patient"}, rows.patient))
    assert read("t.csv", group="patient").inputs.shape[3] == 8
    saved(ROWS.assign(patient="one"))
    with pytest.raises(InputError, match="one group"):
        sides({"data.group": "patient"}, rows.patient)


def test_rows_that_are_alike_by_chance_are_no_copies():
    rng = np.random.default_rng(0)
    coarse = rng.integers(2, size=(3000, 4)).astype(np.float32)
    mixed = np.column_stack([rng.random((3000, 20)) < 0.1, rng.normal(size=(3000, 3))]).astype(np.float32)
    assert len(set(near_copies(coarse))) == 3000 and len(set(near_copies(mixed))) > 2990


def test_a_picture_is_known_again_after_scaling_and_compression(tmp_path):
    for n, values in enumerate(np.random.default_rng(0).integers(256, size=(60, 6, 6, 3), dtype=np.uint8)):
        (tmp_path / "photos" / "ab"[n % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(values).resize((96, 96)).save(f"photos/{'ab'[n % 2]}/{n}.png")
    Image.open("photos/a/0.png").resize((70, 70)).save("photos/b/again.jpg", quality=70)
    own = read("photos")
    assert (
        len(set(own.copies)) == 60 and "2 copies disagree on their label: ids 'a/0.png', 'b/again.jpg'" in own.notes[1]
    )


def test_copies_in_the_test_set_are_reported_and_change_no_group():
    own = read(saved(ROWS[:150]), test=saved(ROWS[148:], "test.csv"))
    assert own.test_copies.to_numpy().tolist() == [[148, 0], [149, 1]] and own.dataset.groups is None


def test_repeats_count_once_and_copies_keep_their_proportions():
    assert without_repeats(np.array([0, 0, 1, 1, 1, 2, 2]), np.array([5, 5, 1, 1, 2, 3, 4])).tolist() == [
        0,
        0,
        2,
        3,
        4,
        5,
        6,
    ]
    once, repeated = read(saved(ROWS), copies="once"), read(saved(pd.concat([ROWS] * 4)), copies="once")
    assert once.dataset.digest == repeated.dataset.digest and repeated.stand_ins.tolist() == [*range(200)] * 4


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 15)), min_size=2))
def test_folds_part_no_group_and_none_is_empty(pairs):
    labels, groups = torch.tensor(pairs).T
    folds = deal_folds(labels, groups, 5)
    assert all(len(folds[groups == group].unique()) == 1 for group in groups)
    assert folds.unique().tolist() == list(range(min(5, len(groups.unique()))))


def test_neighbours_are_of_other_groups_and_mostly_exact_in_large_sets(monkeypatch):
    points, groups = torch.randn(4000, 4, generator=torch.Generator().manual_seed(0)), torch.arange(4000) // 2
    points[1::2] = points[::2]
    exact, near = nearest_others(points, 4, groups)
    assert (groups[near] != groups[:, None]).all()
    assert torch.allclose(exact[:, 0], (points - points[near[:, 0]]).norm(dim=1), atol=1e-3)
    monkeypatch.setattr("noisylab.data.neighbours.PAIRS", 1)
    assert torch.isclose(nearest_others(points, 4, groups)[0], exact, atol=1e-3).float().mean() > 0.7
