from pathlib import Path

import pytest

from harness.errors import InputError
from harness.inputs.rubric import Question, Rubric
from harness.inputs.settings import Settings

RUBRIC = """\
name: café
version: 1.10
rules:
questions:
  - id: no
    text: Is it wrong?  # a comment
  - id: tone
    text: How polite?
    scale: [1, 5]
    required: no
"""
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def load(model, text, encoding="utf-8"):
    Path("a.yaml").write_bytes(text.encode(encoding))
    return model.from_file("a.yaml")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (RUBRIC, "utf-8"),
        (RUBRIC.replace("\n", "\r\n"), "utf-8-sig"),
        (RUBRIC, "utf-16"),
        (f"```yaml\n{RUBRIC}```\n", "utf-8"),
        (RUBRIC, "cp1252"),
        (RUBRIC.replace("\n    ", "\n\t\t").replace("\n  ", "\n\t"), "utf-8"),
        (RUBRIC.replace("version: ", "version:\xa0"), "utf-8"),
        (RUBRIC.replace("[1, 5]", "1-5"), "utf-8"),
    ],
)
def test_a_rubric_reads_as_written(text, encoding):
    questions = (
        Question(id="no", text="Is it wrong?"),
        Question(id="tone", text="How polite?", scale=(1, 5), required=False),
    )
    assert load(Rubric, text, encoding) == Rubric(name="café", version="1.10", questions=questions)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("required", "requried", "line 10: `requried` is unknown. Did you mean 'required'"),
        ("  - id: tone", "    id: tone", "line 7: `id` is given twice"),
        ("How polite?", "Rate this: polite?", "line 8: not valid YAML.*in quotes"),
        ("How polite?", "Is rule #1 kept?", "line 8: YAML drops"),
        ("rules:", "rules:\n  - Note: be strict", "line 4: an entry of `rules` must be text"),
        ("[1, 5]", "[1, 2, 3]", "line 9: a scale is its lowest and highest"),
        ("required: no", "required: yes", "line 7: a required scale needs pass_at"),
        ("café", "!!python/name:os.getcwd ''", "line 1: YAML tags"),
        ("café", "a\x00b", "line 1: remove the control character"),
        ("rules:", "rules: " + "[" * 5000, "nest"),
        ("rules:", "rules: &loop [*loop]", "nested more than 50"),
        ("rules:", BOMB, "aliases"),
        ("rules:", "#" * 200_000, "the limit is 200,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_rubric_is_refused_with_its_line(old, new, message):
    with pytest.raises(InputError, match=f"a.yaml.*{message}"):
        load(Rubric, RUBRIC.replace(old, new))


def test_params_keep_their_types():
    params = "{temperature: 0, top_p: 1e-1, stream: false, user: '7', logit_bias: {50: -1.5}}"
    settings = load(Settings, f"params: {params}\nconcurrency: 8\nrubric: r.yaml")
    expected = {"temperature": 0, "top_p": 0.1, "stream": False, "user": "7"}
    assert repr(settings.params) == repr(expected | {"logit_bias": {"50": -1.5}})
    assert (settings.concurrency, settings.rubric) == (8, Path("r.yaml"))
    assert load(Settings, "# nothing yet") == Settings()


def test_merged_keys():
    settings = load(Settings, "params: {a: &a {x: 1, y: 2}, b: {<<: *a, y: 3}}")
    assert settings.params["b"] == {"x": 1, "y": 3}


@pytest.mark.parametrize(
    "line",
    ["api_key: {}", "api_key:{}", "timeout: {}", 'model: "{}', "model: *{}", "{}: x", "price: {}"],
)
def test_an_error_never_echoes_a_secret(line):
    with pytest.raises(InputError, match="line 1") as raised:
        load(Settings, line.format("sk-abc123xyz"))
    assert "abc123" not in str(raised.value)
