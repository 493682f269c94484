"""judge init"""

from pathlib import Path

import click


@click.command()
@click.argument(
    "folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path)
)
def init(folder: Path) -> None:
    """Set up judge.yaml, prompts, rubrics and an example.

    Files that are already there are left as they are.

    \b
    Example:
      judge init my-judge
    """
    from harness.inputs.shipped import set_up

    for path, is_new in set_up(folder).items():
        click.echo(f"{'wrote' if is_new else 'kept '} {path}")
    first = "" if folder == Path() else f"cd {folder} && "
    click.echo(f"Next: {first}judge run examples/support.jsonl", err=True)
