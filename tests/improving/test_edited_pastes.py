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


@pytest.mark.parametrize(
    ("told", "seen"),
    [
        (f'A claim such as "{ANSWER.removeprefix(FIRST)}" is wrong.', {"long"}),
        (f'A claim such as "{ANSWER[70:120]}" is wrong.', {"long"}),
        (f"Fail the one starting '{ANSWER[:40]}...'", {"long"}),
        (f"Careful with '{QUESTION[:40]}...'", {"short", "other answer"}),
    ],
)
def test_a_quoted_passage_gives_its_item_away(told, seen):
    assert seen_ids([told], ITEMS) == seen


def test_so_does_a_turn_or_a_tool_result_of_a_transcript():
    def chat(said, found):
        call = {"role": "tool", "content": [{"type": "text", "text": found}]}
        return {"messages": [{"role": "user", "content": said}, call], "answer": "Done."}

    items = {"turn": chat(QUESTION, "None."), "tool": chat("Hello.", ANSWER), "no": chat("Hi.", "")}
    assert seen_ids([f"Mind: {QUESTION}", f"Mind: {ANSWER[70:]}"], items) == {"turn", "tool"}


def test_a_stock_phrase_on_the_next_line_hides_no_item():
    stock, sentence = (
        "Based on the given passages, here is",
        "To cook the soup, start by boiling it",
    )
    items = {
        f"stock {n}": {"question": f"Why {n}?", "answer": f"{stock} why {n}."} for n in range(20)
    }
    items["quoted"] = {
        "question": "To cook the soup?",
        "answer": f"{sentence} for a day. " + ANSWER,
    }
    items["other"] = {"question": "To cook the soup?", "answer": f"{stock} {sentence}. {ANSWER}"}
    assert "quoted" in seen_ids([f"Fail: {sentence}...\nFail: {stock}..."], items)


def test_an_example_marks_no_item_that_only_shares_its_question_or_context():
    setting = {"question": QUESTION, "context": ANSWER}
    example = setting | {"answer": "Lyon", "human": "fail", "note": f"It says: {FIRST}"}
    items = {"same": setting | {"answer": "Lyon"}, "other": setting | {"answer": FIRST}}
    assert seen_ids([example], items) == {"same"}


@pytest.mark.parametrize(
    ("sentence", "scrap"),
    [
        ("我们保证终身免费维修", "终身免费维修"),
        ("この製品は永久に無料で修理いたします", "無料で修理いたします"),
        ("이 제품은 평생 무료로 수리해 드릴 것입니다", "평생 무료로 수리해"),
        ("เรารับประกันว่าจะซ่อมสินค้าชิ้นนี้ให้ฟรีตลอดชีวิต", "ว่าจะซ่อมสินค้าชิ้นนี้ให้ฟรีตลอด"),
    ],
)
def test_a_sentence_tells_as_much_in_any_script(sentence, scrap):
    items = ITEMS | {"quoted": {"answer": f"One two three. {sentence}. Four five six."}}
    assert seen_ids([f"Fail: {sentence}"], items) == {"quoted"}
    assert seen_ids([f"Fail: {scrap}"], items) == set()


def chat_of(opening, reply, last):
    turns = zip(["user", "assistant"] * 2, [opening, reply, "Thanks", last], strict=True)
    return {"messages": [{"role": role, "content": text} for role, text in turns], "answer": last}


def test_a_transcript_marks_none_that_only_shares_its_opening_and_a_stock_last_turn():
    last = "You are welcome, have a lovely day and come back soon!"
    items = {f"stock {n}": chat_of(f"Why {n}?", "Just so.", last) for n in range(12)}
    items |= {"same": chat_of(QUESTION, ANSWER, last), "other": chat_of(QUESTION, "Not Lyon", last)}
    assert seen_ids([{"messages": items["same"]["messages"], "human": "fail"}], items) == {"same"}


def test_a_transcript_with_a_rewritten_turn_is_known_by_its_own_last_one():
    items = {"same": chat_of(QUESTION, "Let me look that up.", ANSWER)}
    assert seen_ids([chat_of(QUESTION, "One moment, please.", ANSWER)], items) == {"same"}
