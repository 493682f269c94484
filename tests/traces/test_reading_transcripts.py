"""Every format of transcript gives the same conversation, and the judge loses none of it."""

import json
from pathlib import Path

import pytest

from harness.errors import InputError
from harness.inputs.conversation import conversation_of
from harness.inputs.items import read_items
from harness.inputs.write_table import write_table

DATA = Path(__file__).parent / "data"
ASK = "How many lamps?"
ARGUMENTS = {"shop": "東京"}
ENCODED = json.dumps(ARGUMENTS)
QUESTION = (
    f"system: Be brief.\n\nuser: {ASK}\n\n"
    'assistant: [call c1 to stock] {"shop": "東京"}\n\ntool: [result of call c1 to stock] 12'
)


def said(role, content, **others):
    return {"role": role, "content": content, **others}


def otel(role, **part):
    return {"role": role, "parts": [part]}


def observed(kind, second, **fields):
    return {"id": f"o{second}", "type": kind, "startTime": f"2026-01-01T00:00:0{second}Z", **fields}


CALL = {"id": "c1", "type": "function", "function": {"name": "stock", "arguments": ENCODED}}
CHAT = [
    said("system", "Be brief."),
    said("user", ASK),
    said("assistant", None, tool_calls=[CALL], reasoning_content="Hmm."),
    said("tool", "12", tool_call_id="c1"),
    said("assistant", "<think>Nine?</think>\nTwelve."),
]
USE = {"type": "tool_use", "id": "c1", "name": "stock", "input": ARGUMENTS}
LANGCHAIN = [
    ("system", {"content": "Be brief."}),
    ("human", {"content": ASK, "id": "m1"}),
    ("ai", {"content": [USE], "tool_calls": [{"id": "c1", "name": "stock", "args": ARGUMENTS}]}),
    ("tool", {"content": "12", "tool_call_id": "c1", "id": "m3", "status": "success"}),
    ("ai", {"content": "Twelve.", "tool_calls": [], "additional_kwargs": {"refusal": None}}),
]
SPAN = {
    "gen_ai.system_instructions": [{"type": "text", "content": "Be brief."}],
    "gen_ai.input.messages": [
        otel("user", type="text", content=ASK),
        otel("assistant", type="tool_call", id="c1", name="stock", arguments=ARGUMENTS),
        otel("tool", type="tool_call_response", id="c1", response="12"),
    ],
    "gen_ai.output.messages": [otel("assistant", type="text", content="Twelve.")],
}
FORMATS = {
    "chat": {"messages": CHAT},
    "chat in a cell": {"messages": json.dumps(CHAT)},
    "a logged call": {
        "request": {"model": "m", "messages": CHAT[:-1]},
        "response": {"choices": [{"index": 0, "message": CHAT[-1]}]},
    },
    "responses": {
        "instructions": "Be brief.",
        "input": [
            said("user", [{"type": "input_text", "text": ASK}]),
            {"type": "reasoning", "id": "r1", "summary": []},
            {"type": "function_call", "id": "f", "call_id": "c1"} | CALL["function"],
            {"type": "function_call_output", "call_id": "c1", "output": "12"},
        ],
        "output": [said("assistant", [{"type": "output_text", "text": "Twelve."}], type="message")],
    },
    "anthropic": {
        "system": [{"type": "text", "text": "Be brief."}],
        "messages": [
            said("user", ASK),
            said("assistant", [{"type": "thinking", "thinking": "Hmm.", "signature": "s"}, USE]),
            said("user", [{"type": "tool_result", "tool_use_id": "c1", "content": "12"}]),
            said("assistant", [{"type": "text", "text": "Twelve."}]),
        ],
    },
    "gemini": {
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "contents": [
            {"parts": [{"text": ASK}]},
            otel("model", functionCall={"id": "c1", "name": "stock", "args": ARGUMENTS}),
            otel("user", text=None, function_response={"id": "c1", "response": 12}),
            otel("model", text="Twelve.", thoughtSignature="s"),
        ],
    },
    "langchain": {"messages": [{"type": kind} | fields for kind, fields in LANGCHAIN]},
    "langchain's dicts": {"messages": [{"type": kind, "data": data} for kind, data in LANGCHAIN]},
    "langchain's dumps": {
        "messages": [
            {"lc": 1, "type": "constructor", "id": ["langchain", f"{kind}Message"], "kwargs": data}
            for kind, data in LANGCHAIN
        ]
    },
    "sharegpt": {
        "system": "Be brief.",
        "conversations": [
            {"from": "human", "value": ASK},
            {"from": "function_call", "value": json.dumps({"id": "c1"} | CALL["function"])},
            {"from": "observation", "value": "12", "tool_call_id": "c1"},
            {"from": "gpt", "value": "Twelve."},
        ],
    },
    "opentelemetry": SPAN,
    "otlp": {
        "attributes": [{"key": k, "value": {"stringValue": json.dumps(v)}} for k, v in SPAN.items()]
    },
    "langfuse": {
        "input": ASK,
        "output": "Twelve.",
        "observations": [
            observed("GENERATION", 3, input={"messages": CHAT[:-1]}, output=CHAT[-1]),
            observed("TOOL", 2, name="stock", input=ARGUMENTS, output=12),
            observed("GENERATION", 1, input=CHAT[:2], output=CHAT[2], parentObservationId="o0"),
            observed("SPAN", 0, name="agent", input=ASK, output="Twelve."),
        ],
    },
}


def one(row):
    (item,) = read_items([row])
    return item


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_one_conversation(name):
    values = one(FORMATS[name]).values
    assert (values["question"], values["answer"]) == (QUESTION, "Twelve.")
    assert conversation_of(values).tools_called == ["stock"]


LEEDS = "user: How many lamps are in Leeds?\n\nassistant: "
STOCK = (
    f"user: {ASK}\n\nassistant: [call c1 to stock] {{}}\n\ntool: [result of call c1 to stock] 12"
)
FILES = {
    "history-and-question.jsonl": (f"{LEEDS}Twelve.\n\nuser: And in York?", "None."),
    "history-first-question.jsonl": (
        "user: Plan a day in Leeds.\n\nassistant: Museum, then lunch.\n\n"
        "user: Now say that in French.",
        "Musée, puis déjeuner.",
    ),
    "responses-api-with-answer.jsonl": (STOCK, "Twelve."),
    "responses-api.jsonl": (STOCK, "Twelve."),
    "legacy-function-call.jsonl": (
        'user: Cancel order 41.\n\nassistant: [call to cancel_order] {"order": 14}\n\n'
        "tool: [result of call to cancel_order] done",
        "Order 41 is cancelled.",
    ),
    "parallel-tools.jsonl": (
        f'tools on offer: {{"name": "stock"}}\n\n{LEEDS}[call c1 to stock] {{"shop": "Leeds"}}\n'
        '[call c2 to stock] {"shop": "York"}\n\n'
        "tool: [result of call c2 to stock] 0\n\ntool: [result of call c1 to stock] 12",
        "Leeds has 12.",
    ),
    "gemini-thought.jsonl": ("Stock?", "12."),
    "instruction-and-input.json": (
        "Put this into French.\n\nThe shop is shut.",
        "Le magasin est fermé.",
    ),
    "ends-with-user.jsonl": ("Move my flight to Friday.", "Done: Friday at ten."),
    "langchain.jsonl": (ASK, "Twelve."),
    "request-response.jsonl": ("Any soup ideas?", "Try lentil soup."),
    "wrapped-text.jsonl": ("Hello?", "Line one.\nLine two."),
    "think-in-answer.jsonl": ("2+2?", "4"),
    "escaped-args.jsonl": (
        'user: 在庫は?\n\nassistant: [call c1 to stock] {"shop": "東京"}\n\n'
        "tool: [result of call c1 to stock] 3",
        "3個です",
    ),
}
MAPPED = [
    ("gemini-thought.jsonl", {"messages": "contents"}),
    ("instruction-and-input.json", {"question": "instruction"}),
    ("request-response.jsonl", {"messages": "response.messages"}),
    ("request-response.jsonl", {"messages": "request.messages"}),
]


@pytest.mark.parametrize(("name", "mapping"), [(name, None) for name in FILES] + MAPPED)
def test_the_question_and_answer_of_a_file(name, mapping):
    first, *_ = read_items(DATA / name, mapping)
    assert (first.values["question"], first.values["answer"]) == FILES[name]


def test_a_transcript_may_end_on_any_turn():
    _, item = read_items(DATA / "ends-with-user.jsonl")
    assert item.values["answer"] == "It is cancelled."
    assert "assistant: It is cancelled.\n\nuser: Thanks, bye." in item.values["question"]
    assert one({"messages": CHAT[:-1]}).values["question"].startswith(QUESTION)
    assert one({"messages": CHAT[:3]}).values["answer"].startswith("[call c1 to stock]")


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".xlsx"])
def test_items_that_are_written_out_read_back_the_same(tmp_path, suffix):
    sources = [*([row] for row in FORMATS.values()), *(DATA / name for name in FILES)]
    for source in sources:
        items = list(read_items(source))
        rows = [item.values for item in items]
        write_table(tmp_path / f"items{suffix}", rows, list(rows[0]))
        for item, again in zip(items, read_items(tmp_path / f"items{suffix}"), strict=True):
            assert again.content == item.content
            assert conversation_of(again.values) == conversation_of(item.values)


@pytest.mark.parametrize(
    ("message", "named"),
    [
        (said("user", [{"type": "input_audio", "input_audio": {"data": "AA"}}]), "input_audio"),
        (said("user", [{"type": "hologram"}]), "hologram"),
        (otel("user", inlineData={"mimeType": "application/pdf", "data": "AA"}), "application/pdf"),
        (said("user", [{"type": "input_image", "file_id": "f1"}]), "input_image without its data"),
        ({"type": "item_reference", "id": "m1"}, "item_reference"),
        ("hello", "a message without a role"),
    ],
)
def test_a_part_that_is_not_understood_is_named(message, named):
    with pytest.raises(InputError, match=f"row 1: .*cannot be graded: .*{named}"):
        one({"messages": [message, *CHAT]})


def test_a_failed_tool_that_only_langfuse_logged_is_shown():
    failed = observed("TOOL", 1, name="refund", input=7, level="ERROR", statusMessage="declined")
    trace = {"trace": {"id": "t1", "input": "Refund 7.", "output": "Done."}}
    item = one(trace | {"observations": [failed]})
    assert (item.id, item.values["answer"]) == ("t1", "Done.")
    assert item.values["question"].endswith("tool: [error from call o1 to refund] declined")


def test_data_that_only_looks_like_messages_stays_as_it_is():
    trips = [{"from": "Leeds", "to": "York"}]
    assert one({"question": "Trips?", "answer": trips}).values["answer"] == json.dumps(
        trips, separators=(",", ":")
    )
    written = json.dumps(CHAT)
    assert one({"question": "Write a chat as JSON.", "answer": written}).values["answer"] == written
    records = [{"type": "file", "name": "a.txt"}, {"type": "text", "id": 1, "text": "x"}]
    result = said("tool", records, tool_call_id="c1")
    assert (
        json.dumps(records, sort_keys=True)
        in one({"messages": [*CHAT[:3], result, CHAT[4]]}).values["question"]
    )


def test_two_agents_are_compared_on_their_own_steps():
    guessing = [said("system", "Guess."), said("user", ASK), said("assistant", "Nine.")]
    (pair,) = read_items([{"messages": CHAT}], against=[{"messages": guessing}])
    assert (pair.values["question"], pair.values["answer_b"]) == (ASK, "Nine.")
    assert pair.values["answer_a"].endswith("to stock] 12\n\nassistant: Twelve.")


@pytest.mark.parametrize(
    ("answer", "graded"),
    [
        ("<thinking>Five?</thinking>\n\n4", "4"),
        ("Close it so:\n</think>\n\nDone.", "Close it so:\n</think>\n\nDone."),
        ("<think>Five, or", ""),
        ("Write <think>\nthis\n</think>\nfirst.", "Write <think>\nthis\n</think>\nfirst."),
    ],
)
def test_only_thinking_before_the_answer_is_left_out(answer, graded):
    assert one({"answer": answer}).values["answer"] == graded
