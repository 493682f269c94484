"""A first judge that differs from the dear one, within `match`, is no drift."""

import re

import harness
from tests.decisions.replay import DEAR
from tests.decisions.test_cascade_as_one_judge import grade, judges  # noqa: F401
from tests.evidence.team import answers, is_good
from tests.releases import truth


def fooling(name, count, fools):
    rows = answers(name, 0.92, count, tpr=1, tnr=1)
    for row in [row for row in rows if not is_good(row)][:fools]:
        row["answer"] += " It fools the first judge."
    return rows


def test_a_record_of_the_dear_judges_verdicts_stands(judges):  # noqa: F811
    judges.cheap = lambda request: 0.99 if re.search("looks good|fools", request.answer) else 0.01
    labelled = [row | {"human": truth(row)} for row in fooling("rc1", 200, 8)]
    assert harness.validate(grade(labelled, "rc1")).record.cascade.escalated == 1
    judges.calls.clear()
    card = harness.report(grade(fooling("rc2", 400, 4), "rc2"))
    assert card.validation.status == "current"
    assert card.cascade.escalated == 0.5
    assert judges.calls[DEAR] <= 200 + 1 + 8
