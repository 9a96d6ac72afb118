"""The numbers in a row of `metrics.jsonl`, and what each is called wherever it is shown."""

SHARES = {  # from 0 to 1, and shown in percent
    "test_acc": "test accuracy",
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
METRICS = SHARES | {"loss": "training loss", "transition_error": "error of T (mean L1 per row)", "seconds": "seconds"}

# The figures that sum up a completed trial. A space's `objective` says over which epochs they count.
EPOCHS = {"last": "last epoch", "last10": "last 10 epochs", "best": "selected epoch"}
SUFFIXES = {"last": "", "last10": "_last10", "best": "_selected"}
TEST_SCORES = {f"test_acc{SUFFIXES[objective]}": epochs for objective, epochs in EPOCHS.items()}
