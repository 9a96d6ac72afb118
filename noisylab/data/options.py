"""The `data.*` options."""

import os
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from noisylab.data.dataset import DATASETS, DatasetInfo, DatasetRef
from noisylab.errors import InputError, nearest
from noisylab.models.hub import checkpoint_name
from noisylab.options import Options, option

OWN_DATA = ("test", "label_column", "ignore", "keep", "unlabelled", "annotations", "group")


def default_root() -> Path:
    return Path(os.environ.get("NOISYLAB_DATA", "~/.cache/noisylab")).expanduser().absolute()


class DataOptions(Options):
    name: str = option("digits", "A built-in data set, or the path of [your own](own-data.md).")
    root: Path = Field(
        default_factory=default_root,
        description="Where data sets and features are kept. Default: `$NOISYLAB_DATA`, or `~/.cache/noisylab`.",
    )
    test: str | None = option(None, "For your own data: a test set with right labels. It steers nothing.")
    label_column: str | None = option(None, "For a table. Default: the one named `label`, `class`, `target` or so.")
    ignore: str | None = option(None, "For a table: the columns to leave out, with commas between them.")
    keep: str | None = option(None, "For a table: columns to use although they are named like labels; `*` is all.")
    unlabelled: str | None = option(
        None, "For your own data: the label that marks an example without one, or `none`. Default: -1, if it is clear."
    )
    annotations: str | None = option(
        None,
        "For your own data: a file of `id, annotator, label`. Without a label column, the majority's is the label.",
    )
    group: str | None = option(
        None, "For a table or list: a column whose equal values no split parts, such as a patient."
    )
    copies: Literal["together", "once", "apart"] = option(
        "together",
        "For your own data: copies stay on one side of a split, or may fall `apart`. `once` also drops exact repeats.",
    )
    columns: Literal["all", "plain"] = option(
        "all", "For a table: `plain` uses numbers and few-valued categories only, and no dates or text."
    )
    text_encoder: str = option(
        "auto", "For text: a sentence encoder on the hub or in a folder, or `none`. `auto` is a multilingual MiniLM."
    )
    features: str | None = option(None, "Train on the frozen features of this pretrained model, not on pixels.")
    image_size: int | None = option(
        None,
        "The side that image files and a frozen model's inputs are scaled to. Default: 224 at most.",
        ge=4,
        le=1024,
    )
    train_size: int | None = option(None, "Use this many training examples, validation included.", ge=2)
    test_size: int | None = option(None, "Use this many test examples.", ge=1)
    val_fraction: float = option(0.1, "Share of the noisy training set held out for validation.", ge=0, lt=1)
    augment: Literal["none", "flip", "crop", "flip-crop"] = option(
        None, "Training augmentation. Default: `flip-crop` for CIFAR and large images, `crop` for SVHN, else `none`."
    )
    standardize: bool = option(True, "Scale inputs by the training set's mean and spread, not to [0, 1].")
    imbalance: float = option(1.0, "Long tail: the largest class's size over the smallest's.", ge=1)
    perturbation: float = option(0.0, "Li et al.'s gamma: add gamma * U[0, 1] to training pixels, once.", ge=0, le=10)

    @field_validator("name", "features", "text_encoder", *OWN_DATA, mode="before")
    @classmethod
    def _text(cls, value: Any) -> str | None:
        return None if value is None else str(value)

    # Trials run in another folder and under another home, so paths become absolute here.

    @field_validator("name")
    @classmethod
    def _known_or_there(cls, name: str) -> str:
        if name.lower() in DATASETS:
            return name.lower()
        return str(Path(name).expanduser().absolute())

    @field_validator("root", "test", "annotations")
    @classmethod
    def _absolute(cls, path: Any) -> Any:
        return path and type(path)(Path(path).expanduser().absolute())

    @field_validator("features", "text_encoder")
    @classmethod
    def _checkpoint(cls, name: str | None) -> str | None:
        return name and checkpoint_name(name)

    @property
    def ref(self) -> DatasetRef:
        return DatasetRef(*(getattr(self, name) for name in DatasetRef._fields))

    def gives_vectors(self, info: DatasetInfo) -> bool:
        return bool(self.features) or info.form == "vectors"

    def identity(self) -> dict[str, Any]:
        """The key holds the content of a user's files and of a frozen model, and not where they lie."""
        places = {"name": self.name if self.name in DATASETS else "own", "features": bool(self.features)}
        in_content = {"test", "keep", "unlabelled", "annotations", "group", "copies", "columns", "text_encoder"}
        return self.model_dump(mode="json", exclude=in_content) | places

    def check(self, info: DatasetInfo) -> None:
        form, vectors = info.form, self.gives_vectors(info)
        for name in OWN_DATA:
            if self.name in DATASETS and getattr(self, name):
                raise InputError(f"data.{name} is for your own data, not for {self.name}.")
        if self.features and form == "vectors":
            raise InputError(f"Frozen features need images, but {self.name} is a table. Use model.name=linear or mlp.")
        if self.image_size and form != "files" and not self.features:
            raise InputError("data.image_size applies to image files and to frozen features only.")
        if vectors and self.augment != "none":
            raise InputError(f"data.augment={self.augment} needs pixels, but these inputs are vectors.")
        if self.perturbation and (vectors or form == "files"):
            raise InputError("data.perturbation needs images that are held in memory.")


def check_name(name: str) -> None:
    if name.lower() not in DATASETS and not Path(name).expanduser().exists():
        raise InputError(f"data.name={name} is no file, folder or built-in set. {nearest(name.lower(), DATASETS)}")
