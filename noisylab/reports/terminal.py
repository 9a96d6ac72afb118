"""What a study prints when it ends."""

import shlex

from rich import box
from rich.table import Table

from noisylab.backends.mlflow_store import ui_hint
from noisylab.backends.tracking import Tracker
from noisylab.console import terminal
from noisylab.reports.answers import answers
from noisylab.reports.page import Report
from noisylab.reports.tables import objective_note, results_table

MAX_ROWS = 60


def print_outcome(report: Report, tracker: Tracker) -> None:
    console, study, store = terminal(), report.study, report.study.store
    if not (results := results_table(study)).empty:
        caption = f"{len(results) - MAX_ROWS} more rows are in the report" if len(results) > MAX_ROWS else None
        title = f"{study.accuracy.capitalize()} (%)"
        if len(study.conditions) == 1:
            results, title = results.drop(columns="condition"), f"{title}  {results['condition'].iloc[0]}"
        table = Table(
            *results.columns, title=title, caption=caption, box=box.SIMPLE_HEAD, title_justify="left", padding=0
        )
        for row in results.head(MAX_ROWS).to_numpy():
            table.add_row(*(f"{cell} " for cell in row))
        console.print()
        console.print(table)
        console.print(objective_note(study), end="\n\n")
        for answer in answers(study):
            console.print(f"{answer.condition}: {answer}" if len(study.conditions) > 1 else str(answer), end="\n\n")
    lines = ["Trials  " + ", ".join(f"{n} {status}" for status, n in report.trials.status.value_counts().items())]
    for error in report.trials[report.trials.status == "error"].drop_duplicates("reason").head(3).itertuples():
        lines.append(f"Error   {error.reason} (see {store.trial(error.key).path})")
    lines.append(f"Report  {store.path / 'report.html'}")
    command = shlex.join(["noisylab", "sync", str(store.path)])
    if not tracker.uri:
        lines.append(f"MLflow  not used; `{command}` sends the runs there")
    elif tracker.failure:
        lines.append(f"{tracker.failure}\nNo result is lost. When it is back, run `{command}`.")
    else:
        lines.append(f"MLflow  {ui_hint(tracker.experiment)}")
    console.print("\n".join(lines), soft_wrap=True)
