"""What a study prints when it ends."""

import shlex

from rich import box
from rich.table import Table

from noisylab.backends.mlflow_store import ui_hint
from noisylab.backends.tracking import Tracker
from noisylab.console import terminal
from noisylab.reports.page import Report
from noisylab.storage.study_store import StudyStore

MAX_ROWS = 60


def print_outcome(store: StudyStore, report: Report, tracker: Tracker) -> None:
    console, results = terminal(), report.results
    if not results.empty:
        caption = f"{len(results) - MAX_ROWS} more rows are in the report" if len(results) > MAX_ROWS else None
        conditions = results["condition"].unique()
        title = "Test accuracy (%)" if "last epoch" in results else "Validation score (%)"
        if len(conditions) == 1:
            results, title = results.drop(columns="condition"), f"{title}  {conditions[0]}"
        table = Table(
            *results.columns, title=title, caption=caption, box=box.SIMPLE_HEAD, title_justify="left", padding=0
        )
        for row in results.head(MAX_ROWS).to_numpy():
            table.add_row(*(f"{cell} " for cell in row))
        console.print()
        console.print(table)
    lines = ["Trials  " + ", ".join(f"{n} {status}" for status, n in report.trials.status.value_counts().items())]
    for error in report.trials[report.trials.status == "error"].drop_duplicates("reason").head(3).itertuples():
        lines.append(f"Error   {error.reason} (see {store.trial(error.key).path})")
    lines.append(f"Report  {store.path / 'report.html'}")
    if tracker.failure:
        command = shlex.join(["noisylab", "sync", str(store.path)])
        lines.append(f"{tracker.failure}\nNo result is lost. When it is back, run `{command}`.")
    else:
        lines.append(f"MLflow  {ui_hint(tracker.experiment)}")
    console.print("\n".join(lines), soft_wrap=True)
