"""What a template does to graded text keeps it in a fence, and every template ends."""

import re

import pytest

from harness.errors import InputError
from harness.inputs.fence import fence
from harness.inputs.prompt import Prompt


def rendered(template):
    variables = fence({"answer": " Yes ", "context": ["a", "b"]})
    text = Prompt(template, "1", "p.jinja").render(variables)[0]["content"]
    return re.sub(r"-[0-9a-f]{6}>", ">", text).replace("\n", "")


@pytest.mark.parametrize(
    ("expression", "shown"),
    [
        ("answer | trim | upper", "<answer>YES</answer>"),
        ("answer.strip()", "<answer>Yes</answer>"),
        ("answer[:2]", "<answer> Y</answer>"),
        ("'A:' ~ answer", "<answer>A: Yes </answer>"),
        ("'A:' + answer", "<answer>A: Yes </answer>"),
        ("context | map('upper') | join(',')", "<context>A,B</context>"),
        ("context | tojson", '<context>["a", "b"]</context>'),
        ("answer | length", "5"),
        ("'short' if answer | trim == 'Yes' else 'long'", "short"),
    ],
)
def test_a_filter_keeps_the_fence(expression, shown):
    assert rendered(f"{{{{ {expression} }}}}") == shown


@pytest.mark.parametrize(
    "template",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% macro m(n) %}{{ m(n - 1) ~ m(n - 1) if n else '' }}{% endmacro %}{{ m(60) }}",
    ],
)
def test_a_prompt_that_loops_for_ever_is_stopped(template, monkeypatch):
    monkeypatch.setattr("harness.inputs.sandbox.MAX_STEPS", 1000)
    with pytest.raises(InputError, match=r"p\.jinja cannot be rendered: it loops more than 1,000"):
        rendered(template)
