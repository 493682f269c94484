"""Times every command, and its Python call, on a small and a large run.

    python benchmarks/commands.py [ROWS ...] [--shape NAME ...] [--only TEXT ...] [--beside FOLDER]

The runs are graded beforehand by a stand-in, so no figure here includes a model call. speed.py and
scale.py time those, and viewing.py times `judge view`. The checkout of --beside grades the same
items into a folder of its own, and each of its commands runs right after ours.
"""

import argparse
import contextlib
import logging
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from server import JUDGE, Failed, measure, print_header, print_row, stood_in
from shapes import SHAPES, Shape

import harness
from harness.api import probing
from harness.inputs.tables import read_rows
from harness.inputs.write_table import write_table

A, B = "runs/a", "runs/b"
BARS = ["0.7", "grounded=0.9", "complete=0.9"]
OTHER_MODEL = "openai/gpt-4.1"


@dataclass(frozen=True)
class Step:
    words: str | None
    """The command, if there is one."""
    call: Callable[[], object] | None = None
    name: str | None = None
    """For a call that has no command."""
    before: Callable[[], object] = lambda: None
    """What it needs, which is not timed."""


def fill(sheet, every=5):
    """Label a sheet as a rater who fails one row in `every`."""
    rows = []
    for row in read_rows(sheet):
        choices = "ba" if "answer_a" in row.values else (0, 1)
        rows.append(row.values | {"human": choices[row.number % every > 0]})
    write_table(sheet, rows, list(rows[0]))


def label_as(rater, n, every, **drawing):
    rows = harness.draw_labels(A, n, rater=rater, **drawing)
    write_table("more.csv", rows, list(rows[0]))
    fill("more.csv", every)
    harness.store_labels(A, "more.csv", rater=rater, **drawing)


def grading(items):
    judge = harness.Judge.from_file
    yield Step(f"run {items} --out {A}", lambda: judge().run(items, out=A))
    yield Step(f"run {items} --dry-run", lambda: judge().dry_run(items))
    yield Step(
        f"run {items} --dry-run --model openai/gpt-4o",  # nothing is cached
        lambda: judge(model="openai/gpt-4o").dry_run(items),
    )


def first_labels(n):
    yield Step(f"label {A} -n {n} --export sheet.csv", lambda: harness.draw_labels(A, n))
    yield Step(
        f"label {A} --import sheet.csv",
        lambda: harness.store_labels(A, "sheet.csv"),
        before=lambda: fill("sheet.csv"),
    )


def reading():
    yield Step(f"export {A} a.csv", lambda: harness.Run(A).export("b.csv"))
    yield Step(f"export {A} ./a.csv")  # over the last one, which is first searched for labels
    yield Step(None, lambda: harness.Run(A).to_pandas(), "run.to_pandas()")
    yield Step(f"report {A}", lambda: harness.report(A))
    yield Step(f"report {A} --html card.html", lambda: harness.report(A).to_html())
    yield Step(f"report {A} --by language", lambda: harness.report(A, by="language"))
    yield Step(f"report {A} --bar {' --bar '.join(BARS)}", lambda: harness.report(A, bar=BARS))
    yield Step("report a.csv", lambda: harness.report("a.csv"))
    yield Step(f"compare {A} {B}", lambda: harness.compare(A, B))
    yield Step(f"compare {A} {B} --by language", lambda: harness.compare(A, B, by="language"))
    yield Step("rank runs/a runs/c", lambda: harness.rank(A, "runs/c"))
    yield Step(f"probe {A} --dry-run", lambda: probing.dry_run(A))
    yield Step(f"validate {A}", lambda: harness.validate(A))
    yield Step("history", lambda: harness.history())


def more_labels(n):
    yield Step(
        f"label {A} --settle --rater rater-3 --export settle.csv",
        lambda: harness.draw_labels(A, settle=True, rater="rater-3"),
        before=lambda: label_as("rater-2", n, every=4),
    )
    yield Step(
        f"improve {A} --dry-run",
        lambda: harness.improve(A, dry_run=True),
        before=lambda: label_as("rater-1", n, every=5, split="dev"),
    )
    yield Step(f"label {A} --bar 0.7 --export bar.csv", lambda: harness.draw_labels(A, bar=0.7))
    yield Step(
        f"label {A} --bar 0.7 --by language --export by.csv",
        lambda: harness.draw_labels(A, bar=0.7, by="language"),
    )
    yield Step(
        f"label {A} -n {n} --share 1/2 --rater rater-4 --export share.csv",
        lambda: harness.draw_labels(A, n, share="1/2", rater="rater-4"),
    )
    yield Step(f"label {A} -n {n} --rater rater-5 --export page.html")


def prepare(folder, shape: Shape, size, steps, checkout=None):
    """Run A, and those of B (another judge) and C (other answers) that the steps name."""
    named = " ".join(step.words or "" for step in steps)
    folder.mkdir()
    shape.write(folder, size)
    measure(stood_in("run", shape.file, "--out", A), folder, checkout)
    if B in named:
        measure(stood_in("run", shape.file, "--out", B, "--model", OTHER_MODEL), folder, checkout)
    if "runs/c" in named and not checkout:
        rows = (
            row.values | {"answer": f"So: {row.values['answer']}"}
            for row in read_rows(folder / shape.file)
        )
        write_table(folder / "c.jsonl", rows, list(next(read_rows(folder / shape.file)).values))
        measure(stood_in("run", "c.jsonl", "--out", "runs/c"), folder)


@contextlib.contextmanager
def labels_put_back():
    """So that the command meets the same labels as the Python call before it."""
    Path("labels").mkdir(exist_ok=True)
    shutil.copytree("labels", ".labels")
    yield
    shutil.rmtree("labels")
    Path(".labels").rename("labels")


def time_ours(step, folder):
    """Seconds and CPU seconds of the command, and CPU seconds of the call."""
    usage = call_seconds = None
    with contextlib.chdir(folder):
        step.before()
        if step.call:
            with labels_put_back():
                start = time.process_time()
                step.call()
                call_seconds = time.process_time() - start
    if step.words:
        usage = measure([*JUDGE, *step.words.split()], folder)
    return usage and usage.seconds, usage and usage.cpu_seconds, call_seconds


def time_other(step, folder, checkout):
    """CPU seconds, or None if that checkout cannot do it."""
    if not step.words or not folder.exists():
        return None
    with contextlib.chdir(folder), contextlib.suppress(Failed):
        if "--import" in step.words:
            step.before()
        return measure([*JUDGE, *step.words.split()], folder, checkout).cpu_seconds
    return None


def time_all(name, size, options, scratch):
    shape = SHAPES[name]
    n = min(100, size // 8)  # every round of labels must find items that have none
    steps = [*grading(shape.file), *first_labels(n), *reading(), *more_labels(n)]
    if name != "plain":  # the others only change how items are read and written
        steps = [s for s in steps if (s.words or "").startswith(("run", "export"))]
    if options.only:
        steps = [s for s in steps if any(text in (s.words or s.name) for text in options.only)]
    ours = scratch / "ours"
    other = scratch / "other"
    prepare(ours, shape, size, steps)
    if options.beside:
        try:
            prepare(other, shape, size, steps, options.beside)
        except Failed:  # it cannot grade such items
            shutil.rmtree(other)
    for step in steps:
        seconds, cpu, call_cpu = time_ours(step, ours)
        figures = [seconds, cpu, call_cpu]
        if options.beside:
            beside = time_other(step, other, options.beside)
            figures += [beside, beside and cpu / beside]
        cells = ("" if figure is None else f"{figure:.2f}" for figure in figures)
        print_row(name, f"{size:,}", f"`{step.words or step.name}`", *cells)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", type=int, nargs="*", default=[100, 100_000])
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=["plain"])
    parser.add_argument("--only", nargs="+", metavar="TEXT", help="commands that hold one of these")
    parser.add_argument("--beside", type=lambda text: Path(text).resolve(), metavar="FOLDER")
    options = parser.parse_args()
    logging.getLogger("harness").setLevel(logging.ERROR)
    for name in harness.__all__:  # the calls are timed without their imports
        getattr(harness, name)
    beside = ("CPU seconds beside", "Ratio") if options.beside else ()
    print_header(
        "Shape", "Rows", "judge ...", "Seconds", "CPU seconds", "Python CPU seconds", *beside
    )
    for name in options.shape:
        for size in options.rows:
            with tempfile.TemporaryDirectory() as scratch:
                time_all(name, size, options, Path(scratch))


if __name__ == "__main__":
    main()
