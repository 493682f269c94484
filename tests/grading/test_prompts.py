from pathlib import Path

import pytest

from harness import Judge
from harness.errors import InputError
from harness.grading.calls import CallMaker
from harness.inputs import shipped


def rendered(template=None, order=None, rubric=None, **values):
    if template is not None:
        Path("1.1.jinja").write_text(template)
    judge = Judge("openai/m", prompt=template and "1.1.jinja", rubric=rubric)
    maker = CallMaker(judge.definition("pair" if order else "single"))
    return [message["content"] for message in maker.make({"id": "1", **values}, order).messages]


@pytest.mark.parametrize("path", sorted(shipped.ROOT.glob("rubrics/*")), ids=lambda path: path.stem)
def test_the_fixed_part_comes_first_and_holds_the_whole_rubric(path):
    rubric = Judge(rubric=path.stem).rubric
    for order, sides in [(None, ["answer"]), ("ab", ["answer_a", "answer_b"])]:
        one, two = (rendered(None, order, rubric, **dict.fromkeys(sides, text)) for text in "xy")
        assert one[0] == two[0]
        assert all(text in one[0] for text in [*rubric.rules, *(q.text for q in rubric.questions)])


def test_records_are_numbered_and_templates_can_walk_them():
    records = ["one", {"title": "Zwei é"}]
    assert '\n[1] one\n[2] {"title": "Zwei é"}\n' in rendered(answer="x", context=records)[1]
    template = "{{ context[1].title }} {{ context | length }} {{ topic }} {{ answer }}"
    assert rendered(template, answer="x", context=records, topic="t")[0].startswith(
        "Zwei é 2 t <answer-"
    )


def test_a_swap_moves_every_column_of_a_side():
    values = {"answer_a": "A", "answer_b": "B", "model_a": "m-a", "model_b": "m-b"}
    (text,) = rendered("{{ model_a }} {{ answer_a }} {{ answer_b }}", "ba", **values)
    assert text.startswith("m-b <first-")
    assert text.splitlines()[1::2] == ["B", "A"]


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{ answer }} {{ human }}", "'human' is undefined"),
        ("{{ anwser }}", "'anwser' is undefined.*answer"),
        ("{{ question }}", "never shows {{ answer }}"),
        ("{{ answer }} {% if %}", "line 1"),
        ("Be strict. {% block user %}{{ answer }}{% endblock %}", "outside"),
        ("{% block sytem %}{% endblock %}{% block user %}{{ answer }}{% endblock %}", "name the"),
        ("{{ answer }} {% include '../secret.txt' %}", "one file"),
        ("{{ answer.__class__.__mro__ }}", "unsafe"),
        ("{{ answer }} {{ cycler.__init__.__globals__ }}", "unsafe"),
        ("{{ answer }} {{ rubric.from_file('secret.txt') }}", "from_file"),
        ("{{ answer }} {{ rubric.parse_file('secret.txt') }}", "parse_file"),
        ("{{ answer }} {{ 'x' * 99999999999 }}", "multiply"),
        ("{{ answer }} {{ ('x' * 9999 * 9999 * 9999) | length }}", "multiply"),
        ("{{ answer }}{% for a in range(9999) %}{{ 'x' * 9999 }}{% endfor %}", "longer than"),
    ],
)
def test_faulty_and_unsafe_templates_are_refused(template, cause):
    with pytest.raises(InputError, match=cause):
        rendered(template, answer="x", human=1)
