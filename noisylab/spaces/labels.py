"""Short names for settings."""

from typing import Any

from noisylab.spaces.space import Settings


def label(settings: Settings) -> str:
    """Short and readable, like `dws alpha=0.1`."""
    words = []
    for key, value in settings.items():
        if key == "train.metrics":  # it changes nothing in the training
            continue
        name = key.rpartition(".")[2]
        named = name in ("name", "kind", "labels", "optimizer", "table") or key == "noise.rate"
        words.append(text(value) if named else f"{name}={text(value)}")
    return " ".join(words)


def text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def matches(value: Any, typed: Any) -> bool:
    """Whether a value is the one that a user typed: `1e-3` is 0.001, and `RENT` is `rent`."""
    try:
        return float(value) == float(typed)
    except TypeError, ValueError:
        return text(value).lower() == text(typed).lower()
