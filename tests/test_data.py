import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from noisylab import InputError
from noisylab.data import DATASETS, NOISES, DataOptions, DatasetRef, DataStore, cifar_n
from noisylab.data.augment import shift_and_flip
from noisylab.data.dataset import Dataset
from noisylab.data.splits import long_tail

KINDS = ["symmetric", "uniform", "asymmetric", "pairflip", "instance"]


def load(ref):
    return DataStore().load(ref)


def split(*arguments):
    return DataStore().splits(*arguments)


def fake(name, size=20_000, root=Path()):
    rng = np.random.default_rng(0)
    images, labels = (rng.integers(256, size=(size, 2, 2, 1), dtype=np.uint8), np.arange(size) % DATASETS[name].classes)
    return Dataset(DatasetRef(name, root), DATASETS[name], images, labels, images, labels)


def corrupt(noise, dataset, seed=0):
    return noise.corrupt(dataset, np.arange(len(dataset.train_labels)), np.random.default_rng(seed))


@given(st.sampled_from(KINDS), st.floats(0, 0.49), st.integers(0, 99))
def test_the_confusion_of_the_labels_is_t(kind, rate, seed):
    dataset = fake("cifar10")
    labels, matrix = corrupt(NOISES[kind](rate=rate), dataset, seed)
    seen = np.bincount(10 * dataset.train_labels + labels, minlength=100).reshape(10, 10) / 2000
    np.testing.assert_allclose(matrix.sum(axis=1), 1)
    assert (np.abs(seen - matrix) <= 5 * np.sqrt(matrix * (1 - matrix) / 2000) + 2e-3).all()


@pytest.mark.parametrize("kind", KINDS)
def test_rate_zero_changes_nothing_and_seeds_decide(kind):
    dataset, noise = fake("cifar10"), NOISES[kind](rate=0.3)
    assert np.array_equal(corrupt(NOISES[kind](rate=0), dataset)[0], dataset.train_labels)
    assert np.array_equal(corrupt(noise, dataset)[0], corrupt(noise, dataset)[0])
    assert not np.array_equal(corrupt(noise, dataset)[0], corrupt(noise, dataset, seed=1)[0])


@pytest.mark.parametrize(
    ("kind", "wrong"),
    [("symmetric", 0.4), ("uniform", 0.36), ("asymmetric", 0.2), ("pairflip", 0.4), ("instance", 0.4)],
)
def test_the_share_of_wrong_labels(kind, wrong):
    dataset = fake("cifar10")
    assert (corrupt(NOISES[kind](rate=0.4), dataset)[0] != dataset.train_labels).mean() == pytest.approx(
        wrong, abs=0.012
    )


@pytest.mark.parametrize(
    ("data", "pairs", "row", "expected"),
    [
        ("cifar10", "bae", 9, {9: 0.6, 1: 0.4}),
        ("cifar10", "bae", 1, {1: 1}),
        ("mnist", "bae", 7, {7: 1}),
        ("mnist", "original", 7, {7: 0.6, 1: 0.4}),
        ("fashion-mnist", "original", 7, {7: 0.6, 5: 0.4}),
        ("cifar100", "bae", 4, {4: 0.6, 30: 0.1, 55: 0.1, 72: 0.1, 95: 0.1}),
        ("cifar100", "original", 4, {4: 0.6, 0: 0.4}),
    ],
)
def test_asymmetric_class_maps(data, pairs, row, expected):
    matrix = NOISES["asymmetric"](rate=0.4, pairs=pairs).matrix(DATASETS[data])
    assert {column: value for column, value in enumerate(matrix[row]) if value} == pytest.approx(expected)


def test_the_long_tail_has_the_published_sizes():
    labels = np.arange(50_000) % 10
    assert np.bincount(labels[long_tail(labels, 10, 100)]).tolist() == [
        5000,
        2997,
        1796,
        1077,
        645,
        387,
        232,
        139,
        83,
        50,
    ]


def test_perturbation_touches_training_images_only():
    plain, hazy = (split(DataOptions(perturbation=gamma, standardize=False), NOISES["none"](), 0) for gamma in (0, 0.6))
    added = next(hazy.train.in_order()).x - next(plain.train.in_order()).x
    assert added.min() >= 0 and added.max() <= 0.601 and added.mean() == pytest.approx(0.3, abs=0.01)
    assert torch.equal(plain.truth.test.images, hazy.truth.test.images)


@given(st.integers(0, 999), st.booleans())
def test_augmentation_is_a_crop_of_the_padded_image(seed, flip):
    images = torch.arange(1, 2 * 16 * 8 * 3 + 1).view(2, 16, 8, 3)
    padded = torch.nn.functional.pad(images, (0, 0, 2, 2, 2, 2))
    for image, out in zip(
        padded,
        shift_and_flip(images, "flip-crop" if flip else "crop", torch.Generator().manual_seed(seed)),
        strict=True,
    ):
        crops = [image[top : top + 16, left : left + 8] for top in range(5) for left in range(5)]
        assert any(torch.equal(out, crop) or (flip and torch.equal(out, crop.flip(1))) for crop in crops)


def write_mnist(root):
    raw = root / "MNIST" / "raw"
    raw.mkdir(parents=True)
    for part in ("train", "t10k"):
        (raw / f"{part}-images-idx3-ubyte").write_bytes(np.array([2051, 3, 4, 5], ">i4").tobytes() + bytes(range(60)))
        (raw / f"{part}-labels-idx1-ubyte").write_bytes(np.array([2049, 3], ">i4").tobytes() + bytes([7, 0, 2]))


def test_a_missing_set_is_downloaded_once(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(
        "torchvision.datasets.MNIST.download", lambda self: calls.append(self.train and write_mnist(tmp_path))
    )
    assert load(DatasetRef("mnist", tmp_path)).train_images.shape == (3, 4, 5, 1)
    assert load(DatasetRef("mnist", tmp_path)).train_labels.tolist() == [7, 0, 2] and len(calls) == 2


def test_a_failed_download_says_which_files_go_where(tmp_path, monkeypatch):
    def offline(_):
        raise OSError("no route")

    monkeypatch.setattr("torchvision.datasets.CIFAR10.download", offline)
    with pytest.raises(InputError, match=rf"{tmp_path}.*no route.*cifar-10-batches-py"):
        load(DatasetRef("cifar10", tmp_path))


def test_svhn_and_cifar100_layouts(tmp_path, monkeypatch):
    from scipy.io import savemat

    pixels = np.random.default_rng(0).integers(256, size=(2, 32, 32, 3), dtype=np.uint8)
    (tmp_path / "cifar-100-python").mkdir()
    for part in ("train", "test"):
        savemat(tmp_path / f"{part}_32x32.mat", {"X": pixels.transpose(1, 2, 3, 0), "y": [[10], [3]]})
        batch = {"data": pixels.transpose(0, 3, 1, 2).reshape(2, -1), "fine_labels": [0, 3]}
        (tmp_path / "cifar-100-python" / part).write_bytes(pickle.dumps(batch))
    for patched in (
        "SVHN._check_integrity",
        "CIFAR100._check_integrity",
        "CIFAR100._load_meta",
    ):  # the real files' checksums
        monkeypatch.setattr(f"torchvision.datasets.{patched}", lambda _: True)
    for name in ("svhn", "cifar100"):
        assert np.array_equal(load(DatasetRef(name, tmp_path)).train_images, pixels)
        assert load(DatasetRef(name, tmp_path)).test_labels.tolist() == [0, 3]


def test_human_labels_must_belong_to_the_images(tmp_path, monkeypatch):
    monkeypatch.setattr(cifar_n, "_ARRAY_PARTS", [*cifar_n._ARRAY_PARTS, np.empty(0).__reduce__()[0]])
    dataset, noise = fake("cifar10", 20, tmp_path), NOISES["human"](labels="worst")
    worst = np.where(dataset.train_labels == 3, 5, dataset.train_labels)
    torch.save({"clean_label": dataset.train_labels, "worse_label": worst}, tmp_path / "CIFAR-10_human.pt")
    labels, matrix = corrupt(noise, dataset)
    assert np.array_equal(labels, worst) and matrix[3, 5] == 1 and matrix[5, 3] == 0
    with pytest.raises(InputError, match="does not belong"):
        corrupt(noise, fake("cifar10", 30, tmp_path))


def picture(path, shade):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (40, 30), (shade,) * 3).save(path)


def write_food(root):
    (meta := root / "food-101" / "meta").mkdir(parents=True)
    for part in ("train", "test"):
        listed = {name: [f"{name}/{part}{n}" for n in range(3)] for name in ("waffles", "apple_pie")}
        (meta / f"{part}.json").write_text(json.dumps(listed))
        for file in (file for files in listed.values() for file in files):
            picture(root / "food-101" / "images" / f"{file}.jpg", 200 * file.startswith("w"))
    files = ["Waffles/a.jpg", "Apple_pie/b.jpg", "Waffles/c.jpg"]
    (meta := root / "Food-101N_release" / "meta").mkdir(parents=True)
    (meta / "imagelist.tsv").write_text("\n".join(["class_name/key", *files]))
    for file in files:
        picture(root / "Food-101N_release" / "images" / file, 200 * file.startswith("W"))


def write_clothing(root, lists="", prefix="images/"):
    (root / "Clothing1M" / lists).mkdir(parents=True)
    for kind, part in (("noisy", "train"), ("clean", "test")):
        labels = {f"{prefix}0/00/{kind},{n}.jpg": n % 2 for n in range(6)}
        (root / "Clothing1M" / lists / f"{kind}_label_kv.txt").write_text(
            "".join(f"{k} {v}\n" for k, v in labels.items())
        )
        (root / "Clothing1M" / lists / f"{kind}_{part}_key_list.txt").write_text("\n".join(list(labels)[1:]))
        for key, label in labels.items():
            picture(root / "Clothing1M" / "images" / key.removeprefix("images/"), 200 * label)


@pytest.mark.parametrize(
    ("name", "write", "sizes"),
    [
        ("food101", write_food, (6, 6)),
        ("food101n", write_food, (3, 6)),
        ("clothing1m", write_clothing, (5, 5)),
        ("clothing1m", lambda root: write_clothing(root, "annotations", ""), (5, 5)),
    ],
)
def test_the_large_sets_stream_from_their_layouts(name, write, sizes, tmp_path, monkeypatch):
    monkeypatch.setattr("noisylab.data.splits.DECODED_BYTES", 0)
    write(tmp_path)
    data = DataOptions(name=name, root=tmp_path, val_fraction=0, standardize=False, augment="flip-crop")
    splits = split(data, NOISES["none"](), 0)
    assert (len(splits.train), len(splits.truth.test)) == sizes and splits.truth.noise is None
    for examples in (splits.train, splits.truth.test):
        batch = examples.batch(torch.arange(len(examples)), torch.Generator())
        assert examples.on_disk and batch.x.shape[1:] == batch.strong().shape[1:] == (3, 224, 224)
        assert torch.equal(batch.x.amin(dim=(1, 2, 3)) > 0.5, batch.y == 1), "a crop has padding, or a wrong label"


def test_a_set_that_cannot_be_downloaded_says_what_goes_where(tmp_path):
    with pytest.raises(InputError, match=r"only its authors.*key lists"):
        load(DatasetRef("clothing1m", tmp_path))
