from pathlib import Path
from typing import Any

import click

from harness.cli import options


@click.command()
@click.argument("source")
@options.bar_option()
@options.by_option()
@options.trust_record_option
@click.option("--calibration", metavar="SOURCE", help="Take TPR and TNR from this labelled set.")
@options.labels_option
@options.sampled_option
@options.scale_option
@options.pass_at_option
@options.map_option
@click.option("--bootstrap", is_flag=True, help="Also show the bootstrap of the labels alone.")
@options.full_option
@options.output_options
@click.pass_context
def report(
    ctx: click.Context,
    /,
    source: str,
    full: bool,
    as_json: bool,
    html: Path | None,
    markdown: Path | None,
    **settings: Any,
) -> None:
    """Show how far to trust the judge, and decide on a release.

    SOURCE is a run's folder or a table of verdicts made elsewhere. No model is called.

    \b
    Examples:
      judge report runs/rc1 --bar 0.8 --html card.html
      judge report runs/rc1 --bar 0.8 --bar grounded=0.95 --by language
      judge report verdicts.csv --map judge=grade --map human=label
      judge report scores.xlsx --scale 1-5 --pass-at 4 --json

    \b
    Exit codes with --bar:
      0  ship: every interval is wholly at or above its bar
      1  hold: an interval is wholly below its bar
      3  undecided: an interval crosses its bar, or the run needs labels
      4  no decision: there are no labels, and no record to trust
    """
    from harness.api import reporting

    options.check_outputs([html, markdown], [source, settings["calibration"], settings["labels"]])
    card = reporting.report(source, **settings)
    options.emit(card, as_json=as_json, html=html, markdown=markdown, full=full)
    ctx.exit(card.exit_code)
