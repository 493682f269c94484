"""judge view"""

from pathlib import Path
from typing import Any

import click

from harness.cli import options


@click.command()
@click.argument("source", required=False, type=click.Path(exists=True, path_type=Path))
@options.labels_option
@options.sampled_option
@options.scale_option
@options.pass_at_option
@options.map_option
@options.port_option
@options.no_browser_option
def view(source: Path | None, port: int, no_browser: bool, **reading: Any) -> None:
    """Read runs, items and the judge's reasons in the browser.

    SOURCE is a run's folder or a table of verdicts. Without it, every run of the working folder is
    shown, or else a recorded example. No model is called.

    \b
    Examples:
      judge view
      judge view runs/rc1
      judge view verdicts.csv --map judge=grade --port 8000 --no-browser
      judge view scores.xlsx --scale 1-5 --pass-at 4
    """
    import threading
    import webbrowser

    from harness.api.shelf import Shelf
    from harness.app.viewing import make_viewer

    server, address = make_viewer(Shelf(source, **reading), port)
    click.echo(address)
    click.echo("Open that address in a browser. Ctrl-C stops.", err=True)
    if not no_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    server.serve_forever()  # returns on Ctrl-C
