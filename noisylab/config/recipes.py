"""Recipes: named defaults for how a network is trained. Whatever a trial sets itself comes first."""

from collections.abc import Iterable, Mapping
from typing import Any

from noisylab.data import DataOptions
from noisylab.data.dataset import DatasetInfo
from noisylab.transition import hoc

Settings = Mapping[str, Any]
RECIPES: dict[str, Settings] = {
    "own": {},  # each method's optimizer and schedule are those of its own paper
    "plain": {},  # constant Adam for every method, as in Bae et al. and Li et al.
    "tuned": {  # the pick of benchmarks/recipe_search.yaml
        "transition.name": "hoc",
        "data.augment": "flip",
        "train.batch_size": 32,
        "train.lr": 0.001,
        "train.weight_decay": 0.008,
        "train.schedule": "linear",
        "train.average": 0.05,
    },
}
TIED_TO_THE_OPTIMIZER = ("train.lr", "train.weight_decay", "train.momentum", "train.nesterov")
MANY_CLASSES = 20  # above this, a paper's CIFAR-100 settings apply, and not its CIFAR-10 ones


def recipe_for(name: str, data: DataOptions, info: DatasetInfo) -> Settings:
    """The recipe, without what does not suit this data."""
    suits = {
        "data.augment": "flip" in info.augment and not data.gives_vectors(info),
        "transition.name": info.classes <= hoc.QUICK_CLASSES,
    }
    return {key: value for key, value in RECIPES[name].items() if suits.get(key, True)}


def default_layers(recipe: str, model: Any, method: Any, data: DataOptions, info: DatasetInfo) -> list[Settings]:
    """The defaults of the method's paper, the recipe's and the model's."""
    paper = method.paper | (method.paper_many_classes if info.classes > MANY_CLASSES else {})
    of_method = {key: value for key, value in paper.items() if recipe == "own" or not key.startswith("train.")}
    return [of_method, recipe_for(recipe, data, info), model.defaults]


def layered(layers: Iterable[Settings]) -> dict[str, Any]:
    """Later layers win. One that changes the optimizer also voids the rates that were chosen for the other."""
    merged: dict[str, Any] = {}
    for layer in layers:
        given = {key: value for key, value in layer.items() if value is not None}
        current = merged.get("train.optimizer", "adam")
        if str(given.get("train.optimizer", current)).lower() != current:
            merged = {key: value for key, value in merged.items() if key not in TIED_TO_THE_OPTIMIZER}
        merged |= given
    return merged
