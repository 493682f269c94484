"""What follows when labelled items are in the judge's own prompt, rubric or examples."""

from collections.abc import Iterator

from harness.calibration.sample import Sample, is_dev, is_in_prompt
from harness.render.text import count
from harness.verdicts.table import Verdicts

MOST_SEEN = 0.02
"""People paste in what a judge got wrong, so the test labels that remain flatter it. With more
than this share gone, its error rates vouch for no other items."""


def is_test_spent(verdicts: Verdicts) -> bool:
    """Whether too many of the test items are in the judge's prompt for the rest to validate it."""
    whole = Sample.whole(verdicts)
    test = whole.has_label & ~is_dev(verdicts)
    return whole.distinct(test & is_in_prompt(verdicts)) > MOST_SEEN * whole.distinct(test)


def seen_warnings(verdicts: Verdicts) -> Iterator[str]:
    whole = Sample.whole(verdicts)
    seen = whole.has_label & is_in_prompt(verdicts)
    if not seen.any():
        return
    items = count(whole.distinct(seen), "labelled item")
    warning = (
        f"The judge's prompt, rubric or examples hold {items}, which no agreement figure counts."
    )
    if tests := whole.distinct(seen & ~is_dev(verdicts)):
        warning += (
            f" The test labels lose {tests:,}. If those were the judge's mistakes, the rest make "
            "it look better than it is. Tune on dev items only."
        )
    yield warning
