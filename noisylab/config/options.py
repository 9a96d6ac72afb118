"""The keys that every trial has, beside `data.*`."""

from typing import Any, Literal

from pydantic import field_validator

from noisylab.options import Options, Range, option

SHORT_RUN = 64
AFTER_FORMAT_1 = ("lr_warmup", "nesterov", "metrics")  # at their defaults these stay out of a key


class RootOptions(Options):
    seed: int = option(0, "Fixes the noise, the split, the initial weights and the batch order.", ge=0)
    recipe: Literal["own", "plain", "tuned"] = option("own", "[A set of defaults](methods.md#recipes) for training.")


class TrainOptions(Options):
    epochs: int = option(30, "Epochs after the warm-up.", ge=1, le=100_000)
    warmup: int = option(
        None,
        "Epochs of plain cross-entropy first. Default: the paper's for the estimator or method, "
        f"scaled down in runs of under {SHORT_RUN} epochs.",
        ge=0,
        le=100_000,
    )
    batch_size: int = option(128, "Examples per step.", ge=2, le=10**9)
    optimizer: str = option("adam", "[The optimizer](#trainoptimizer).")
    lr: float = option(1e-3, "Learning rate.", gt=0, le=1e30, search=Range(low=1e-4, high=1e-2, log=True))
    lr_warmup: float = option(
        0.0, "Share of the run, its warm-up included, over which the rate rises from 0, step by step.", ge=0, le=1
    )
    momentum: float = option(0.9, "For SGD.", ge=0, lt=1)
    nesterov: bool = option(False, "For SGD: Nesterov's momentum.")
    weight_decay: float = option(
        0.0, "Decoupled for `adamw`, else an L2 penalty.", ge=0, search=Range(low=1e-5, high=1e-2, log=True)
    )
    clip: float | None = option(None, "The largest norm of the gradient.", gt=0)
    schedule: str = option("constant", "[The course of the rate](#trainschedule) after the warm-up.")
    drop: float = option(0.4, "Share of the run at which `step` and `linear` first lower the rate.", gt=0, lt=1)
    average: float = option(
        0.0, "Evaluate and keep a moving average of the weights, over this share of the run.", ge=0, le=1
    )
    precision: Literal["auto", "float32", "bfloat16"] = option(
        "auto", "`auto` is bfloat16, if the hardware has it, for convolutional models and downloaded images."
    )
    device: str = option("auto", "`auto`, `cpu`, `cuda` or `cuda:N`.", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    graphs: bool = option(True, "On a GPU, replay each step from a CUDA graph where the method allows it.")
    threads: int | None = option(
        None, "CPU threads. Default: one in a study and for small models, else the idle cores.", ge=1, le=1024
    )
    checkpoint_seconds: float = option(60.0, "Save after an epoch if this long has passed since the last time.", ge=0)
    diagnostics: bool = option(True, "Write `diagnostics.json` when the trial ends.")
    metrics: str | None = option(None, "[Your own metrics](extending.md#metrics), with commas between them.")
    extendable: bool = option(
        True, "Keep the optimizer's state at the end, where [more epochs](studies.md#more-epochs) could go on from it."
    )

    @field_validator("metrics", mode="before")
    @classmethod
    def _in_one_spelling(cls, names: Any) -> str | None:
        names = str(names or "").split(",") if not isinstance(names, list | tuple) else names
        return ",".join(sorted({str(name).strip().lower() for name in names} - {""})) or None

    def identity(self) -> dict[str, Any]:
        return {name: value for name, value in super().identity().items() if value or name not in AFTER_FORMAT_1}


class ValidationOptions(Options):
    score: Literal["plain", "corrected"] = option(
        "corrected", "What picks epochs and ranks trials: accuracy on the noisy labels, or that corrected by T."
    )
    transition: str = option("hoc", "The estimator of the T that corrects the score. Above 101 classes: `dualt`.")
    model: str = option(None, "The backbone that it warms up. Default: a small one that suits the data.")
    warmup: int = option(3, "The length of that warm-up.", ge=1, le=100_000)
