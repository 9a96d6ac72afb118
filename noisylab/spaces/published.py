"""The papers' figures, looked up by config so that one stands only beside a run of the same protocol."""

import functools
from typing import Any

import yaml

from noisylab.config.option_lookup import applies, options_of
from noisylab.config.resolving import resolve
from noisylab.config.trial_config import TrialConfig
from noisylab.data import DataStore
from noisylab.spaces.reading import shipped
from noisylab.spaces.space import Settings

BESIDE_THE_PROTOCOL = ("seed", "train.precision", "train.diagnostics", "train.metrics", "validation.")


def published_figure(config: TrialConfig) -> Settings:
    if config.data.train_size or config.data.test_size:
        return {}
    return _figures(config.data.name, config.train.epochs).get(_protocol(config), {})


def _protocol(config: TrialConfig) -> str:
    return repr(
        {key: value for key, value in config.flat(identity=True).items() if not key.startswith(BESIDE_THE_PROTOCOL)}
    )


@functools.cache
def _figures(data: str, epochs: int) -> dict[str, Settings]:
    figures, store = dict[str, Settings](), DataStore()
    for table in _tables():
        if table["protocol"]["train.epochs"] != epochs:
            continue
        for row in table["rows"]:
            for column, cell in zip(table["columns"], row["cells"].split(), strict=True):
                settings = table["protocol"] | column | {key: value for key, value in row.items() if key != "cells"}
                if settings["data.name"] != data or cell == "-":
                    continue
                classes, (mean, _, std) = options_of(settings, store), cell.partition("±")
                figure = {
                    "mean": float(mean) / 100,
                    "std": float(std) / 100 if std else None,
                    "source": table["source"],
                }
                config = resolve({key: value for key, value in settings.items() if applies(key, classes)}, store)
                figures.setdefault(_protocol(config), figure)
    return figures


@functools.cache
def _tables() -> list[dict[str, Any]]:
    return yaml.load(shipped("bae2024").with_name("published.yml").read_text("utf-8"), yaml.CSafeLoader)
