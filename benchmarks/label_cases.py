"""The data of `benchmarks.labels`: real wrong labels, added ones, and recorded outcomes that have none."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from noisylab.data import DatasetRef, DataStore
from noisylab.data.features import embed
from noisylab.data.noise import Clean, Human
from noisylab.data.options import default_root
from noisylab.models.hub import DEFAULT_CHECKPOINT

LABEL_COLUMNS = {"titanic": "Survived", "churn": "Churn", "bank": "y", "letter": "letter"}


@dataclass(frozen=True)
class Case:
    train: pd.DataFrame  # with the given `label`
    test: pd.DataFrame  # with the right one
    truth: np.ndarray  # of the training rows
    annotations: Path | None = None


def published(name: str, data: Path, seed: int, votes: bool = False) -> Case:
    train, test, truth = (
        pd.read_csv(data / name / f"{part}.csv.gz", keep_default_na=False) for part in ("train", "test", "truth")
    )
    right = truth.set_index("id").true_label[train.id].to_numpy()
    return Case(train, test, right, data / name / "annotations.csv.gz" if votes else None)


def cifar(labels: str | None, data: Path, seed: int) -> Case:
    """DINOv2's features of the first 10,000 training and 2,000 test images."""
    dataset = DataStore().load(DatasetRef("cifar10", default_root()))
    train, test = (
        pd.DataFrame(embed(images, DEFAULT_CHECKPOINT, 224, default_root()).reshape(len(images), -1)).add_prefix("f")
        for images in (dataset.train_images[:10_000], dataset.test_images[:2000])
    )
    noise = Human.model_validate({"labels": labels}) if labels else Clean()
    given = noise.corrupt(dataset, np.arange(len(train)), np.random.default_rng(seed))[0]
    return Case(train.assign(label=given), test.assign(label=dataset.test_labels[:2000]), dataset.train_labels[:10_000])


def table(name: str, flips: float | dict[str, float], data: Path, seed: int, rows: int = 8000, times: int = 1) -> Case:
    """The seed draws the test quarter, and the labels that go to another class with the chance in `flips`."""
    whole = pd.read_csv(data / "tables" / f"{name}.csv.gz", sep=";" if name == "bank" else ",")
    whole, rng = whole.rename(columns={LABEL_COLUMNS[name]: "label"}), np.random.default_rng(seed)
    whole = whole.iloc[rng.permutation(len(whole))].reset_index(drop=True)
    test, train = whole[: len(whole) // 4], whole[len(whole) // 4 :][:rows]
    codes, classes = pd.factorize(train.label, sort=True)
    chance = train.label.map(flips).to_numpy() if isinstance(flips, dict) else flips
    others = (codes + rng.integers(1, len(classes), len(codes))) % len(classes)
    given = train.assign(label=classes[np.where(rng.random(len(codes)) < chance, others, codes)])
    return Case(pd.concat([given] * times), test, np.tile(train.label.to_numpy(), times))


Maker = Callable[[Path, int], Case]
SEEN: dict[str, Maker] = {  # while `fit` was designed
    "noisyag": partial(published, "noisyag"),
    "labelme": partial(published, "labelme"),
    "cifar-worst": partial(cifar, "worst"),
    "cifar-aggregate": partial(cifar, "aggregate"),
    "churn-noisy": partial(table, "churn", {"No": 0.1, "Yes": 0.3}),
    "bank-noisy": partial(table, "bank", 0.2),
    "letter-noisy": partial(table, "letter", 0.25),
}
UNSEEN: dict[str, Maker] = {
    "yoruba": partial(published, "yoruba"),
    "cifar-random1": partial(cifar, "random1"),
    "churn-symmetric": partial(table, "churn", 0.2),
    "bank-asymmetric": partial(table, "bank", {"no": 0.1, "yes": 0.3}),
}
CLEAN: dict[str, Maker] = {name: partial(table, name, 0) for name in ("titanic", "churn", "bank")}
CLEAN["cifar-clean"] = partial(cifar, None)
OTHERS: dict[str, Maker] = {
    "letter-once": partial(table, "letter", 0.25, rows=2500),
    "letter-four-times": partial(table, "letter", 0.25, rows=2500, times=4),
    "labelme-votes": partial(published, "labelme", votes=True),
}
CASES = SEEN | UNSEEN | CLEAN | OTHERS
