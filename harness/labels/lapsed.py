"""Says why labels of whole items no longer count."""

from collections.abc import Iterator

import pandas as pd

from harness.inputs.unseen_checks import seen_part
from harness.labels.question_keys import OVERALL
from harness.labels.store import LabelBook
from harness.render.text import count


def lapsed_notes(book: LabelBook, frame: pd.DataFrame) -> Iterator[str]:
    """`frame` has the run's rows, with their labels."""
    whole = {content for content, item in book.items.items() if OVERALL in item.questions}
    reworded = {
        seen_part(content)
        for content in whole
        if not any(OVERALL in said for said in book.answers(content).values())
    }
    if not reworded:
        return
    unlabelled = frame["content"][frame["human"].isna()]
    if lapsed := len(reworded.intersection(map(seen_part, unlabelled))):
        yield (
            f"The `human` labels of {count(lapsed, 'whole item')} no longer apply, because a "
            "deciding question, check or pass mark has changed. Restore the rubric, or label "
            "each question."
        )
