"""judge export"""

from pathlib import Path

import click


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def export(run: Path, file: Path) -> None:
    """Write a run as one row an item: .jsonl, .csv or .xlsx.

    A pass is 1, a fail is 0, and no verdict is empty. `judge report` reads the file back.

    \b
    Example:
      judge export runs/rc1 rc1.xlsx
    """
    from harness.runs.folder import Run

    Run(run).export(file)
    click.echo(f"Wrote {file}", err=True)
