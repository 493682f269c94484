"""An item that was pasted into the prompt with small edits is still seen."""

import pytest
import yaml

from harness.verdicts.seen import seen_ids

FIRST = "Your café voucher can't be used after Sunday evening."
ANSWER = f"{FIRST} We will send a new one to the address that you gave us when you first ordered."
QUESTION = "Which city has been the capital of France since the tenth century?"
ITEMS = {
    "long": {"question": "Voucher?", "answer": ANSWER},
    "short": {"question": QUESTION, "answer": "Paris"},
    "other answer": {"question": QUESTION, "answer": "Lyon"},
    "common": {"question": "Is it in stock?", "answer": "Yes, it is in stock today."},
}


@pytest.mark.parametrize(
    ("told", "seen"),
    [
        (ANSWER.replace("voucher", "coupon"), {"long"}),
        (ANSWER.removeprefix("Your "), {"long"}),
        (ANSWER.replace("after", "any time after"), {"long"}),
        (ANSWER.replace("'", ""), {"long"}),
        (yaml.safe_dump(ANSWER, width=10), {"long"}),
        (FIRST, {"long"}),
        (FIRST.replace("Sunday", "Monday"), {"long"}),
        (f"Q: {QUESTION.replace('city', 'town')} A: Paris", {"short"}),
        (QUESTION.replace("city", "town"), {"short", "other answer"}),
        ("A voucher can't be used after it expires. We will send a new one.", set()),
        ("Yes, it is in stock now.", set()),
    ],
)
def test_small_edits_hide_no_item(told, seen):
    assert seen_ids([f"Be strict. This one fails: {told} So do others like it."], ITEMS) == seen


def test_items_from_one_template_are_not_taken_for_edits_of_each_other():
    template = "We have sent your {} by courier, and it will reach you on {} before noon."
    items = {
        f"{thing} {day}": {"answer": template.format(thing, day)}
        for thing in ("lamp", "chair", "desk")
        for day in ("Monday", "Friday")
    }
    assert seen_ids([items["lamp Monday"]["answer"]], items) == {"lamp Monday"}
