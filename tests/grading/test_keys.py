"""No key reaches a file or a message, wherever it stands and whatever it is called."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import harness
from harness.cli import main
from harness.grading import secrets
from tests.endpoint import MODEL, Error, Reply
from tests.releases import by_looks, release

KEY = "Zq7canary9Xw2Lp4"
PLACES = {
    "fallbacks": lambda key: {"fallbacks": [{"model": MODEL, "api_key": key}]},
    "data source": lambda key: {
        "extra_body": {"data_sources": [{"parameters": {"authentication": {"key": key}}}]}
    },
    "query": lambda key: {"extra_query": {"code": key, "api-version": "2026-10-01"}},
    "header": lambda key: {"extra_headers": {"X-Gate": key}},
    "any name": lambda key: {"extra_body": {"ticket": key}},
    "a harmless name": lambda key: {"extra_body": {"type": key}},
    "in a text": lambda key: {"extra_body": {"source": f"Server=db; Pwd={key}"}},
}


def configure(project, params, address=None):
    settings = json.loads(Path("judge.yaml").read_text())
    settings |= {"params": params, "api_base": address or project.endpoint.url}
    Path("judge.yaml").write_text(json.dumps(settings))


def leaks(key, *results):
    files = [p for p in Path().rglob("*") if p.is_file() and p.name != "judge.yaml"]
    found = [str(path) for path in files if key.encode() in path.read_bytes()]
    return found + [result.output for result in results if key in result.output]


def work(project, key):
    """Grade, label, validate, probe and export, against a server that repeats the key."""

    def script(request):
        if "rc1 3:" in request.answer:
            return Error(400, f"Refused {request.body.get('source') or key}")
        return Reply(by_looks(request))

    project.endpoint.script = script
    release("rc1", 25)
    results = [project.run("rc1"), project.label("rc1", "-n", 25)]
    results += [project.cli("validate", "runs/rc1", "--json"), project.cli("history", "--json")]
    secrets._hidden.clear()  # as in a later command
    results += [project.cli("probe", "runs/rc1", "--only", "repeat", "--sample", 2)]
    results += [project.cli("export", "runs/rc1", "out.csv")]
    assert [result.exit_code for result in results] == [5, 0, 0, 0, 0, 0]
    return results


@pytest.mark.parametrize("place", PLACES)
def test_a_key_in_the_parameters(project, place):
    configure(project, PLACES[place](KEY))
    assert leaks(KEY, *work(project, KEY)) == []
    last = project.endpoint.requests[-1]
    assert place in ("fallbacks", "query") or KEY in json.dumps([last.body, last.headers])


@pytest.mark.parametrize("key", [KEY, "opensesame"])
def test_a_key_in_the_address(project, key):
    configure(project, {}, project.endpoint.url.replace("/v1", f"/{key}/v1"))
    assert leaks(key, *work(project, key)) == []


@pytest.mark.parametrize("place", ["fallbacks", "data source", "query", "header"])
def test_a_new_key_makes_no_new_judge(place):
    judges = (harness.Judge(MODEL, params=PLACES[place](key)) for key in (KEY, KEY[::-1]))
    assert len({judge.definition().fingerprint for judge in judges}) == 1


def test_other_parameters_are_hashed_as_they_are():
    params = {
        "extra_body": {"index": "products-2027", "filters": [{"key": "tenant-12", "in": ["a"]}]},
        "extra_query": {"api-version": "2026-10-01", "deployment": "judge-prod-2"},
    }
    assert secrets.params_for_hashing(params) == params


@pytest.mark.parametrize(
    ("params", "echo"),
    [
        ({"extra_headers": {"X-Gate": f"Token {KEY}"}}, KEY),
        ({"api_key": "abcd/efgh/1234"}, r"abcd\/efgh\/1234"),
        ({"api_key": 'abcd"efgh1234'}, json.dumps(json.dumps('abcd"efgh1234')[1:-1])[1:-1]),
        ({}, "bedrock-token-1234"),
    ],
)
def test_a_key_that_comes_back_in_another_spelling(monkeypatch, params, echo):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "bedrock-token-1234")
    assert secrets.Redactor(params, None).known_keys(f"Got {echo}.") == "Got [key]."


def test_the_usual_words_of_an_address_are_kept():
    address = "http://gateway.test/litellm-proxy/v1"
    assert secrets.public_url(address) == address


def test_a_run_is_asked_again_only_with_what_it_hides(endpoint):
    run = endpoint.judge(params=PLACES["any name"](KEY)).run([{"answer": "A.", "context": "B."}])
    assert harness.probe(run, probes="repeat").calls == 1
    assert endpoint.requests[-1].body["ticket"] == KEY
    secrets._hidden.clear()
    with pytest.raises(harness.HarnessError, match=r"judge\.yaml"):
        harness.probe(run, probes="steering")


@pytest.mark.parametrize(
    "text",
    [f"api_key: {KEY}", f"params: {KEY}", f"params: {{api_key: {KEY}, [}}", f"timeout: {KEY}"],
)
def test_a_faulty_settings_file_does_not_repeat_its_key(project, text):
    Path("judge.yaml").write_text(text)
    release("rc1", 1)
    result = project.run("rc1")
    assert (result.exit_code, leaks(KEY, result)) == (2, [])


def test_a_crash_is_neither_ship_nor_hold_and_shows_no_key(monkeypatch):
    def crash(*_, **__):
        raise RuntimeError(f"Broken with {KEY} \x1b[2J")

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr("harness.api.reporting.report", crash)
    result = CliRunner().invoke(main, ["report", "any.csv", "--bar", "0.8"])
    assert result.exit_code == 70
    assert "Broken with [key] \\x1b" in result.stderr
