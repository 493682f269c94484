"""judge label"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli.options import bar_option, by_option, no_browser_option, port_option

if TYPE_CHECKING:
    from harness.api.labelling import StoredLabels
    from harness.labels.task import Task
    from harness.validation.records import Check

_PURPOSES = ("bar", "share", "settle", "review", "second")
"""Without any of these, the page opens with nothing to label too, for corrections."""
_PAGES = (".html", ".htm")
_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
@bar_option("Label until it is decided whether this is cleared.")
@by_option("Draw for each value of this column. With --bar, each must be decided.")
@click.option(
    "-n",
    "count",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many more items. Default: what --bar needs, or else up to the next 50.",
)
@click.option(
    "--split",
    type=click.Choice(["test", "dev"]),
    default="test",
    help="Draw dev labels to tune a prompt on. Default: test.",
)
@click.option("--rater", metavar="NAME", help="Who labels. Default: the sheet's, or your login.")
@click.option("--share", metavar="K/N", help="Label the Kth part of what N raters divide.")
@click.option("--settle", is_flag=True, help="Label the items on which raters differ.")
@click.option("--review", is_flag=True, help="Check a share of the run against the judge's record.")
@click.option(
    "--second",
    metavar="SOURCE",
    help="With --review: a second judge's run. Disagreements come first.",
)
@click.option(
    "--export", "sheet_out", type=_FILE, help="Write an .html page, or a .csv or .xlsx sheet."
)
@click.option(
    "--import", "sheet_in", type=_FILE, help="Store what that page saved, or a filled sheet."
)
@click.option(
    "--sampled",
    type=click.Choice(["random", "by-verdict"]),
    help="With --import: how you chose the items, if this command did not draw them.",
)
@port_option
@no_browser_option
def label(
    run: Path,
    count: int | None,
    rater: str | None,
    sheet_out: Path | None,
    sheet_in: Path | None,
    sampled: Any,
    port: int,
    no_browser: bool,
    **drawing: Any,
) -> None:
    """Label a sample blind, in the browser or a spreadsheet.

    With --bar, the page stops as soon as the decision is made, and a sheet holds as many rows as
    will probably do. An unfinished sample is taken up again.

    \b
    Examples:
      judge label runs/rc1 --bar 0.8
      judge label runs/rc1 --bar 0.8 --by language
      judge label runs/rc1 -n 100 --export sheet.xlsx --rater rater-2
      judge label runs/rc1 --import sheet.xlsx
      judge label runs/rc1 -n 100 --share 1/2 --export page.html --rater rater-1
      judge label runs/rc1 --settle --rater rater-3
      judge label runs/rc2 --review
    """
    if sheet_in and (sheet_out or count or drawing["share"] or drawing["settle"]):
        raise click.UsageError(
            "--import stores a filled sheet. Leave out -n, --export, --share and --settle."
        )
    if sheet_in and sheet_in.suffix.lower() in _PAGES:
        raise click.UsageError(
            f"{sheet_in} is a page, and holds no labels. Its rater presses Save file in it, "
            "and you import the .json file that this gives."
        )
    if sampled and not sheet_in:
        raise click.UsageError("--sampled describes the labels of --import.")
    from harness.api import labelling

    goal = {name: drawing[name] for name in ("bar", "by")}
    if sheet_in:
        split = drawing["split"]
        stored = labelling.store_labels(run, sheet_in, rater=rater, split=split, sampled=sampled)
        _say_what_was_stored(stored)
        _close(run, goal, stored.checks)
        return
    task = labelling.start_task(run, rater)
    with task.labelled.filing_afterwards():
        labelling.line_up(task, count, at_once=bool(sheet_out), **drawing)
        what_next = _export(task, run, goal, sheet_out) if task.queue and sheet_out else None
    click.echo(_plan(task, drawing), err=True)
    if what_next:
        click.echo(what_next)
        return
    is_open_visit = not (sheet_out or count or any(drawing[name] for name in _PURPOSES))
    if task.queue or (is_open_visit and task.own_work()):
        _serve(task, port, no_browser)
    _close(run, goal, labelling.check_record_on_labels(task))


def _export(task: "Task", run: Path, goal: dict[str, Any], path: Path) -> str:
    """Returns what to do with the file."""
    if path.suffix.lower() in _PAGES:
        from harness.app import offline

        offline.export_page(task, path)
        command = _command("label", run, goal, "--import", offline.saved_as(task, path))
        return f"Send {path} to {task.rater}, who labels in it and saves a file. Then: {command}"
    from harness.labels import sheets

    sheets.export_sheet(task, path)
    return f"Fill in {path} from the top, then: {_command('label', run, goal, '--import', path)}"


def _plan(task: "Task", drawing: dict[str, Any]) -> str:
    from harness.render.text import count

    if not task.queue:
        is_decided = task.decision() in ("ship", "hold") or task.is_carried
        if is_decided:
            return "The labels already decide this."
        if task.is_settling:
            return _left_to_settle(task)
        if drawing["settle"]:
            return "There is no item on which raters are evenly split."
        if drawing["share"]:
            return "No item is left in this share. The other raters may have some to finish."
        return "No item is left to label."
    if not task.is_open_ended:
        plan = f"{count(len(task.queue), 'item')} for the rater {task.rater} to label."
    else:
        plan = f"The rater {task.rater} labels until the decision is made."
    if again := len(task.second_opinions.intersection(task.queue)):
        who = "Every share has" if drawing["share"] else "Another rater has labelled"
        plan += f" {who} {again:,} of them."
    if task.bar is None or drawing["share"] or not task.can_foresee:
        return plan
    if more := task.labels_to_decide():
        return f"{plan} About {count(more, 'label')} will probably do."
    return f"{plan} The rate looks close to the bar, so even many labels may not decide."


def _say_what_was_stored(stored: "StoredLabels") -> None:
    from harness.render.text import count

    click.echo(f"Stored new labels for {count(stored.new, 'item')}, as the rater {stored.rater}.")
    if stored.earlier:
        click.echo(
            "The run has taken other items since this was exported, so the labels count for the "
            "earlier ones. Their sample carries over if at most half of the rows have changed."
        )
    if stored.made_for:
        click.echo(f"The file was made for {' and '.join(stored.made_for)}.")
    if stored.replaced:
        click.echo(
            f"They replace that rater's earlier answers on {count(stored.replaced, 'item')}. If "
            "someone else gave them, import the earlier sheet again, and this one with --rater."
        )
    if stored.outdated:
        click.echo(
            f"The file is out of date on {count(stored.outdated, 'item')}, where that rater's "
            "later labels stay. To store those rows anyway, take out their labelled_at."
        )
    if stored.undrawn:
        click.echo(
            f"The tool did not draw {stored.undrawn:,} of the items, so their labels count in no "
            "rate. If you chose them at random, and the run has no drawn sample, import them with "
            "--sampled random."
        )


def _serve(task: "Task", port: int, no_browser: bool) -> None:
    import threading
    import webbrowser

    from harness.app.labelling_page import make_page

    before = task.done_before()
    server, address = make_page(task, port)
    click.echo(f"Open {address}\nEach answer is saved at once. Ctrl-C stops.", err=True)
    if not no_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    server.serve_forever()  # returns on Finish and on Ctrl-C
    left = sum(map(task.is_open, task.queue))
    total = before + len(task.queue)
    click.echo(f"Done with {total - left} of {total} items.")
    if task.is_settling and not left and (split := _left_to_settle(task)):
        click.echo(split)


def _left_to_settle(task: "Task") -> str:
    from harness.labels.settling import split_rows
    from harness.render.text import count

    if not (rows := split_rows(task.labelled)):
        return ""
    return (
        f"Raters are still evenly split on {count(len(rows), 'item')}. Another rater can settle "
        f"that with: {_command('label', task.run.folder)} --settle --rater NAME"
    )


def _close(run: Path, goal: dict[str, Any], checks: list["Check"]) -> None:
    for check in checks:
        click.echo(check.conclusion)
        for name, test in check.tests.items():
            now, then = ("{} of {}".format(*tally) for tally in (test.now, test.validated))
            click.echo(f"  {name}: {now}, against {then} when validated (p = {test.p_value:.3f})")
        if check.drifted:
            click.echo(
                "These labels disagree with the judge's record. They still decide this run, "
                f"but other runs get no help from the record until: {_command('validate', run)}"
            )
    if goal["bar"]:
        from harness.api.reporting import report

        click.echo(report(run, **goal).summary)
    click.echo(f"Next: {_command('report', run, goal)}", err=True)


def _command(name: str, run: Path, goal: dict[str, Any] | None = None, *more: object) -> str:
    from harness.inputs.stated_bars import bar_words

    words = ["judge", name, run, *more, *(bar_words(goal["bar"], goal["by"]) if goal else ())]
    return shlex.join(map(str, words))
