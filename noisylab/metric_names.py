"""The numbers in a row of `metrics.jsonl`, and what each is called wherever it is shown."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from noisylab.mistakes import mistake_here

SHARES = {  # from 0 to 1, and shown in percent
    "test_acc": "test accuracy",
    "test_f1": "macro-F1 on the test set",
    "val_acc": "accuracy on noisy validation labels",
    "val_score": "validation score",
    "train_acc": "training accuracy, noisy labels",
    "train_acc_clean": "training accuracy, clean labels",
    "memorized": "wrong labels fitted with p > 0.5",
    "favored_clean": "right labels weighted above 1/B",
    "favored_mislabeled": "wrong labels weighted above 1/B",
    "train_acc_error": "standard error of the training accuracy",
    "val_acc_error": "standard error of the validation accuracy",
    "val_score_error": "standard error of the validation score",
    "train_chance": "training accuracy by chance",
    "val_chance": "validation accuracy by chance",
}
TITLES = SHARES | {"loss": "training loss", "transition_error": "error of T (mean L1 per row)", "seconds": "seconds"}

# The figures that sum up a completed trial. A space's `objective` says over which epochs they count.
EPOCHS = {"last": "last epoch", "last10": "last 10 epochs", "best": "selected epoch"}
SUFFIXES = {"last": "", "last10": "_last10", "best": "_selected"}
TEST_SCORES = {f"test_acc{SUFFIXES[objective]}": epochs for objective, epochs in EPOCHS.items()}

BOOKKEEPING = ("epoch", "phase", "warmup", "precision")
# Columns of trials.csv and of `load_study`'s curves, beside which a metric of the user's stands.
TAKEN = (
    r"(test_acc|test_f1|val_acc|objective)(_\w+)?|key|status|reason|epochs|selected_epoch|picked|role|seed|recipe"
    r"|code|setting|condition"
)


def check_own_name(name: str) -> None:
    if name in TITLES or name in BOOKKEEPING or re.fullmatch(TAKEN, str(name)):
        raise mistake_here(f"noisylab has a figure named {name} already. Choose another name.")
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][\w-]*(/[\w-]+)*", name, re.ASCII) or len(name) > 100:
        raise mistake_here(f"{name!r} cannot name a metric. Use up to 100 letters, digits, `_`, `-` and `/`.")


def own_names(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    """Those of the user's metrics and logged numbers."""
    names = dict.fromkeys(name for row in rows for name in row)
    return [name for name in names if name not in TITLES and name not in BOOKKEEPING]
