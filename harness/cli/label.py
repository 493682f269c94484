"""judge label"""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

if TYPE_CHECKING:
    from harness.labels.task import Task

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
@click.option(
    "-n",
    "count",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many more items. Default: up to the next planned look.",
)
@click.option(
    "--split",
    type=click.Choice(["test", "dev"]),
    default="test",
    help="Draw dev labels to tune a prompt on. Default: test.",
)
@click.option("--rater", metavar="NAME", help="Who labels. Default: your login name.")
@click.option("--review", is_flag=True, help="Check a share of the run against the judge's record.")
@click.option(
    "--second",
    metavar="SOURCE",
    help="With --review: a second judge's run. Disagreements come first.",
)
@click.option("--export", "sheet_out", type=_FILE, help="Write a .csv or .xlsx sheet to fill in.")
@click.option("--import", "sheet_in", type=_FILE, help="Store the labels of a filled sheet.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
@click.option("--no-browser", is_flag=True, help="Print the page's address, and do not open it.")
def label(
    run: Path,
    count: int | None,
    split: Literal["test", "dev"],
    rater: str | None,
    review: bool,
    second: str | None,
    sheet_out: Path | None,
    sheet_in: Path | None,
    port: int,
    no_browser: bool,
) -> None:
    """Label a sample blind, in the browser or a spreadsheet.

    An unfinished sample is taken up again. A second rater gets a share of the first one's items.

    \b
    Examples:
      judge label runs/rc1 -n 100
      judge label runs/rc1 -n 100 --export sheet.xlsx
      judge label runs/rc1 --import sheet.xlsx --rater rater-2
      judge label runs/rc2 --review
    """
    if sheet_in and (sheet_out or count):
        raise click.UsageError("--import stores a filled sheet. Leave out -n and --export.")
    if (review or second) and split == "dev":
        raise click.UsageError("A review tests the judge, so it cannot use --split dev.")
    from harness.api.sources import load_source
    from harness.labels import sheets
    from harness.labels.task import Task

    task = Task(run, rater)
    if sheet_in:
        click.echo(f"Stored new labels for {sheets.import_sheet(task, sheet_in, split)} items.")
    else:
        if review or second:
            plan = task.draw_review(load_source(second) if second else None, count)
        else:
            plan = task.draw(count, split)
        click.echo(f"{len(task.queue)} items to label as {task.rater}. {plan}", err=True)
        if task.queue and sheet_out:
            sheets.export_sheet(task, sheet_out)
            click.echo(f"Fill in {sheet_out}, then: judge label {run} --import {sheet_out}")
            return
        if task.queue:
            _serve(task, port, no_browser)
    _close(task)


def _serve(task: "Task", port: int, no_browser: bool) -> None:
    import threading
    import webbrowser

    from harness.app.labelling import make_page

    server, address = make_page(task, port)
    click.echo(f"Open {address}\nEach answer is saved at once. Ctrl-C stops.", err=True)
    if not no_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    server.serve_forever()  # returns on Finish and on Ctrl-C
    left = sum(map(task.is_open, task.queue))
    click.echo(f"Done with {len(task.queue) - left} of {len(task.queue)} items.")


def _close(task: "Task") -> None:
    from harness.validation.review import settle_review

    folder = task.run.folder
    if check := settle_review(task.run):
        click.echo(check.conclusion)
        for name, test in check.tests.items():
            now, then = ("{} of {}".format(*tally) for tally in (test.now, test.validated))
            click.echo(f"  {name}: {now}, against {then} when validated (p = {test.p_value:.3f})")
        if check.drifted:
            click.echo(f"The judge has drifted, and decides nothing until: judge validate {folder}")
            return
    click.echo(f"Next: judge report {folder}", err=True)
