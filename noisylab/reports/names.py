"""Names as a paper prints them. A name that is not listed, such as a user's own, stays as it is."""

from pathlib import PurePath
from typing import Any

from noisylab.spaces.labels import text
from noisylab.spaces.space import Settings

METHODS = {
    "apl": "APL", "backward": "Backward", "causal": "Causal", "causalnl": "CausalNL", "ce": "CE", "cores": "CORES²",
    "cores-star": "CORES*", "coteaching": "Co-teaching", "coteaching-plus": "Co-teaching+", "decoupling": "Decoupling",
    "dividemix": "DivideMix", "dknn": "DKNN", "dws": "DWS", "early-stop": "Early stopping", "elr": "ELR",
    "elr-plus": "ELR+", "fine": "FINE", "fl": "FL", "gce": "GCE", "jocor": "JoCoR", "joint": "Joint",
    "label-smoothing": "Label smoothing", "lrt": "LRT", "mcd": "MCD", "mentornet": "MentorNet", "mixup": "Mixup",
    "pes": "PES", "promix": "ProMix", "promix-causal": "ProMix + causal", "rel": "REL", "rent": "RENT", "rw": "RW",
    "sce": "SCE", "sop-plus": "SOP+", "threshold": "Threshold",
}  # fmt: skip
ESTIMATORS = {
    "anchors": "anchors", "bltm": "BLTM", "confident": "CL", "cycle": "Cycle", "dualt": "DualT", "file": "given T",
    "hoc": "HOC", "oracle": "true T", "pdn": "PDN", "t-revision": "T-Revision", "tv": "TV", "volminnet": "VolMinNet",
}  # fmt: skip
MODELS = {
    "cnn": "CNN", "frozen": "frozen features", "linear": "linear", "mlp": "MLP", "preact-resnet18": "PreAct ResNet-18",
    "pretrained": "fine-tuned", "resnet18": "ResNet-18", "resnet34": "ResNet-34", "resnet50": "ResNet-50",
}  # fmt: skip
DATASETS = {
    "cifar10": "CIFAR-10", "cifar100": "CIFAR-100", "clothing1m": "Clothing1M", "digit-pairs": "digit pairs",
    "fashion-mnist": "Fashion-MNIST", "food101": "Food-101", "food101n": "Food-101N", "mnist": "MNIST", "svhn": "SVHN",
}  # fmt: skip
VALUES = {
    "method.name": METHODS,
    "transition.name": ESTIMATORS,
    "model.name": MODELS,
    "data.name": DATASETS,
    "noise.kind": {"none": "no added noise", "pairflip": "pair-flip"},
    "noise.labels": {},
    "train.optimizer": {"adam": "Adam", "adamw": "AdamW", "sgd": "SGD"},
    "table": {},
}
KEYS = {
    "method.name": "method", "transition.name": "estimator of T", "model.name": "model", "data.name": "data set",
    "noise.kind": "noise", "noise.rate": "noise rate", "method.alpha": "α", "method.alpha1": "α₁",
    "method.alpha2": "α₂", "method.alpha3": "α₃", "method.beta": "β", "method.sigma": "σ", "method.budget": "M / B",
    "method.vrnl": "VRNL weight", "train.lr": "learning rate", "transition.lr": "learning rate of T",
    "transition.error": "error in T", "data.perturbation": "perturbation γ", "data.imbalance": "imbalance ratio",
}  # fmt: skip
# The options that make another method of a method, and what that adds to its name.
VARIANTS = {"method.sigma": "SNL", "method.vrnl": "VRNL"}


def key_title(key: str) -> str:
    return KEYS.get(key, key.rpartition(".")[2].replace("_", " "))


def value_title(key: str, value: Any) -> str:
    if key == "noise.rate":
        return f"{100 * value:.4g}%"
    if key == "data.name" and PurePath(value).is_absolute():
        return PurePath(value).name
    return VALUES.get(key, {}).get(value, text(value))


def title(settings: Settings) -> str:
    """Like `CIFAR-10, symmetric 50%`."""
    words: list[str] = []
    for key, value in sorted(settings.items(), key=lambda item: item[0] != "method.name"):
        if key == "train.metrics":
            continue
        shown = value_title(key, value)
        if key in ("noise.rate", "noise.labels") and "noise.kind" in settings and words:
            words[-1] += f" {shown}"
        elif key == "noise.rate":
            words.append(f"{shown} noise")
        elif isinstance(value, bool):
            words.append(f"{'with' if value else 'without'} {key_title(key)}")
        else:
            words.append(shown if key in VALUES else f"{key_title(key)} = {shown}")
    return ", ".join(words)


def method_title(config: Settings) -> str:
    """What a paper calls a trial's method, whatever its hyperparameters are."""
    parts = [value_title("method.name", config["method.name"])]
    if config["method.name"] in METHODS:
        parts += [name for key, name in VARIANTS.items() if config.get(key)]
    name = " + ".join(parts).replace("CE + SNL", "SNL")
    if config.get("method.policy") is False:
        name += " without policy"
    if (sampling := config.get("method.sampling", "batch")) != "batch":
        name += f", {sampling}"
    return name
