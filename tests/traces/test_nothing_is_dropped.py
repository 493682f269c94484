"""What a trace holds reaches the judge and the checks, or is refused by name."""

import pytest

from harness.errors import InputError
from harness.inputs.conditions import AbsentColumns, holds, side_columns
from harness.inputs.conversation import conversation_of
from harness.inputs.items import read_items
from harness.inputs.rubric import Rubric
from tests.traces.test_reading_transcripts import observed, one, said

ASK = said("user", "Refund 7.")
DONE = said("assistant", "Done.")
BLOCKS = [{"type": "thinking", "thinking": "Hmm."}, {"type": "text", "text": "Done."}]
INVOKED = {"toolCallId": "c", "toolName": "refund", "args": {}, "result": "declined"}
CHECK = "tools_called == ['refund']"


def call(name):
    return said("assistant", None, tool_calls=[{"id": "c", "function": {"name": name}}])


def result(content):
    return said("tool", content, tool_call_id="c")


def generation(second, asked, output):
    return observed("GENERATION", second, input=asked, output=output)


def trace(*observations):
    return {"input": "Refund 7.", "output": "Done.", "observations": list(observations)}


def rubric_of(check):
    return Rubric(name="r", version="1", questions=[{"id": "c", "text": "C", "check": check}])


def checked(values, check=CHECK, answer="answer"):
    return holds(
        check, side_columns(rubric_of(check), {"answer": ""} | values, answer), "the check"
    )


@pytest.mark.parametrize(
    "later",
    [
        generation(2, [said("user", "Write a title.")], "A title"),
        observed("TOOL", 2, name="save", output="A title"),
    ],
)
def test_the_output_of_a_trace_is_its_answer_whatever_ran_later(later):
    item = one(trace(generation(1, [ASK], DONE), later))
    assert item.values["answer"] == "Done."
    assert "A title" in item.values["question"]
    again = one(item.values)
    assert (again.content, again.values["answer"]) == (item.content, "Done.")


@pytest.mark.parametrize(
    ("logged", "shown"),
    [
        ({"level": "ERROR", "statusMessage": "declined"}, "[error from call c to refund] declined"),
        ({"output": "declined"}, "[result of call c to refund] declined"),
    ],
)
def test_a_tool_says_more_than_the_next_generation_logged(logged, shown):
    first = generation(1, [ASK], call("refund"))
    last = generation(3, [ASK, call("refund"), result("")], DONE)
    item = one(trace(first, observed("TOOL", 2, name="refund", **logged), last))
    assert shown in item.values["question"]
    assert checked(item.values)


def test_a_reused_call_id_keeps_each_result():
    first = generation(1, [ASK], call("find"))
    second = generation(2, [ASK, call("find"), result("found")], call("refund"))
    last = generation(3, [ASK, call("refund"), result("FAILED")], DONE)
    values = one(trace(first, second, last)).values
    assert values["question"].endswith("[result of call c to refund] FAILED")
    assert conversation_of(values).tools_called == ["find", "refund"]


@pytest.mark.parametrize("output", [BLOCKS, {"content": BLOCKS}])
def test_a_generation_may_give_blocks(output):
    values = one(trace(generation(1, [ASK], output))).values
    assert (values["question"], values["answer"]) == ("Refund 7.", "Done.")


@pytest.mark.parametrize(
    "row",
    [
        {"answer": "Done.", "tools_called": call("refund")["tool_calls"]},
        {"answer": "Done.", "tools_called": {"functionCall": {"name": "refund"}}},
        {"answer": "Done.", "tools_called": [INVOKED]},
        {"messages": [ASK, DONE | {"toolInvocations": [INVOKED]}]},
        {
            "messages": [
                ASK,
                DONE
                | {"toolInvocations": [INVOKED]}
                | {"parts": [{"type": "tool-invocation", "toolInvocation": INVOKED}, BLOCKS[1]]},
            ]
        },
        trace({"type": "TOOL", "name": "refund", "output": "declined"}),
    ],
)
def test_a_call_counts_wherever_it_is_written(row):
    values = one(row).values
    assert checked(values)
    assert values["answer"] == "Done."


@pytest.mark.parametrize("cell", [[{"action": "refund"}], ["refund(7)"], "['find' 'refund']", 2])
def test_a_call_without_a_name_is_refused(cell):
    with pytest.raises(InputError, match="neither a tool's name nor a call"):
        checked({"tools_called": cell})


@pytest.mark.parametrize(
    ("row", "named"),
    [
        ({"messages": [ASK, DONE | {"toolResults": [INVOKED]}]}, "tool_results"),
        (trace(generation(1, [ASK], DONE), {"name": "refund"}), "without a type"),
        ({"answer_a": [said("assistant", [{"type": "audio"}])], "answer_b": "No."}, "audio"),
    ],
)
def test_what_is_not_understood_is_named(row, named):
    with pytest.raises(InputError, match=named):
        list(read_items([row]))


def test_a_structured_reply_keeps_its_key():
    row = {"messages": [ASK, said("assistant", {"sentiment": "positive"})]}
    assert one(row).values["answer"] == '{"sentiment": "positive"}'


WORKED = [ASK, call("refund"), result("ok"), DONE]
GUESSED = [ASK, said("assistant", BLOCKS)]


@pytest.mark.parametrize(
    ("row", "against"),
    [
        ({"messages": WORKED}, [{"messages": GUESSED}]),
        ({"answer_a": WORKED, "answer_b": GUESSED}, None),
        ({"question": "Refund 7.", "answer_a": WORKED, "answer_b": BLOCKS}, None),
    ],
)
def test_each_side_of_a_pair_has_its_own_steps_and_tools(row, against):
    (pair,) = read_items([row], against=against)
    assert (pair.values["question"], pair.values["answer_b"]) == ("Refund 7.", "Done.")
    assert pair.values["answer_a"].startswith("assistant: [call c to refund]")
    absent = AbsentColumns(rubric_of(CHECK))
    absent.see(pair.values)
    absent.refuse()
    assert checked(pair.values, answer="answer_a")
    assert checked(pair.values, "tools_called == []", "answer_b")


def test_instructions_are_the_system_prompt_of_an_input():
    plain = one({"question": "Hi", "answer": "Hello"})
    item = one({"instructions": "In French.", "input": "Hi", "output": "Hello"})
    assert item.values["question"] == "system: In French.\n\nuser: Hi"
    assert item.first_content == plain.content != item.content
    assert one(item.values).content == item.content
    beside = one({"instructions": "In French.", "question": "Hi", "answer": "Hello"})
    assert beside.content == plain.content


def test_an_answer_may_be_blocks():
    use = {"type": "tool_use", "id": "c", "name": "refund", "input": {}}
    values = one({"question": "Refund 7.", "answer": [*BLOCKS, use]}).values
    assert values["answer"] == "Done.\n[call c to refund] {}"
    assert checked(values)


def test_content_stays_beside_parts_that_lack_it():
    reply = DONE | {"parts": [{"type": "tool-invocation", "toolInvocation": INVOKED}]}
    assert one({"messages": [ASK, reply]}).values["answer"] == "Done."


@pytest.mark.parametrize(
    "side_call",
    [
        None,
        [said("user", "Write a title.")],
        [ASK, DONE, said("user", "Write a title.")],
        [said("system", "Write a title."), ASK],
    ],
)
@pytest.mark.parametrize("asked", ["Refund 7.", {"query": "Refund 7."}, None])
def test_a_trace_without_an_output_is_refused_if_its_answer_is_unclear(asked, side_call):
    title = generation(2, side_call, "A title")
    unfinished = {"input": asked, "output": None}
    with pytest.raises(InputError, match="which is the answer"):
        one(trace(generation(1, [ASK], DONE), title) | unfinished)
    assert one(trace(generation(1, [ASK], DONE)) | unfinished).values["answer"] == "Done."
