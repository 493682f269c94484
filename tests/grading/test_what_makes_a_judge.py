"""What changes a judge's verdicts changes its fingerprint, and a key or a request's id does not."""

import json
import logging
import re
from collections import deque
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import cache
from http import HTTPStatus
from pathlib import Path
from types import MappingProxyType, SimpleNamespace
from uuid import SafeUUID

import numpy as np
import pandas as pd
import pytest

import harness
from harness.grading import secrets
from harness.inputs.functions import PythonFunction
from tests.endpoint import MODEL, items

KEY = "Zq7canary9Xw2Lp4"
OTHER_KEY = KEY[::-1]


def fingerprint(**headers):
    return harness.Judge(MODEL, params={"extra_headers": headers}).definition().fingerprint


def gateway(model, key):
    return json.dumps({"targets": [{"api_key": key, "override_params": {"model": model}}]})


def stored_text():
    return b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("header", "one", "other"),
    [
        ("X-Model", "small", "large"),
        ("X-Use", "gpt-4o-mini-2024-07-18", "gpt-4o-2024-08-06"),
        ("X-Routing-Key", "cheap", "dear"),
        ("x-portkey-config", "pc-4f9a1c7e2b3d", "pc-77aa01b9c3ef"),
        ("x-portkey-config", gateway("small", KEY), gateway("large", KEY)),
        ("azureml-model-deployment", "blue", "green"),
        ("anthropic-beta", "context-1m-2025-08-07", "interleaved-thinking-2025-05-14"),
    ],
)
def test_a_header_that_may_choose_the_model_makes_another_judge(header, one, other):
    assert len({fingerprint(), fingerprint(**{header: one}), fingerprint(**{header: other})}) == 3


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("Authorization", "Basic dXNlcjpwYXNz"),
        ("x-portkey-api-key", "opensesame"),
        ("X-Model-Api-Key", KEY),
        ("X-Gate", KEY),
        ("X-Request-ID", "17"),
        ("traceparent", "00-01-02-01"),
        ("X-Job", "3f2504e0-4f89-41d3-9a0c-030582330100"),
        ("HTTP-Referer", "https://example.test"),
    ],
)
def test_a_key_or_a_requests_id_does_not(header, value):
    assert fingerprint(**{header: value}) == harness.Judge(MODEL).definition().fingerprint


def test_nor_does_a_key_inside_a_gateways_configuration():
    assert len({fingerprint(config=gateway("small", key)) for key in (KEY, OTHER_KEY)}) == 1


def test_a_routed_judge_gets_its_own_verdicts_and_stores_no_key(endpoint):
    def graded(model, key):
        headers = {"X-Config": gateway(model, key), "X-Api-Key": key}
        return endpoint.judge(params={"extra_headers": headers}).run(items(1), out=model + key[0])

    endpoint.script = lambda r: r.says("yes" if "small" in str(r.headers) else "no")
    runs = [graded("small", KEY), graded("large", KEY), graded("large", OTHER_KEY)]
    assert [harness.report(run).observed_rate.value for run in runs] == [1, 0, 0]
    assert len(endpoint.requests) == 2
    assert KEY.encode() not in stored_text()


@pytest.mark.parametrize(
    "body",
    [{"stops": [{"token": "<|end_of_turn|>"}]}, {"eos_token": "<eos>"}, {"pad_token": 7}],
    ids=["in a list", "short", "a number"],
)
def test_a_value_named_like_a_key_is_never_silently_left_out(endpoint, body):
    run = endpoint.judge(params={"extra_body": body}).run(items(1))
    harness.probe(run, probes="repeat")
    assert len(endpoint.requests) == 2
    assert endpoint.requests[-1].body.items() >= body.items()
    secrets._hidden.clear()  # as in a later command
    with pytest.raises(harness.HarnessError, match=r"judge\.yaml"):
        harness.probe(run, probes="steering")


class Slotted:
    __slots__ = ("limit",)

    def __init__(self, limit):
        self.limit = limit


def check_with(limit):
    return PythonFunction.of(lambda item: item["seconds"] < limit)


@pytest.mark.parametrize(
    "make",
    [
        Decimal,
        Fraction,
        complex,
        range,
        timedelta,
        np.int64,
        np.float32,
        np.arange,
        Slotted,
        lambda n: date(2026, 1, n),
        lambda n: pd.Timestamp(2026, 1, n),
        lambda n: pd.DataFrame({"limit": [n]}),
        lambda n: Path(str(n)),
        lambda n: list(SafeUUID)[n],
        lambda n: HTTPStatus(200 + n),
        lambda n: deque([n]),
        lambda n: MappingProxyType({"limit": n}),
        lambda n: SimpleNamespace(limit=n),
        lambda n: re.compile(str(n)).search,
        lambda n: cache(lambda: n),
        lambda n: type("Limits", (), {"most": n}),
    ],
)
def test_a_value_that_a_check_captures_is_in_its_hash(make):
    assert check_with(make(1)).code == check_with(make(1)).code != check_with(make(2)).code


def test_using_a_logger_does_not_change_a_check():
    logger = logging.getLogger("checks")
    before = check_with(logger).code
    logger.setLevel(logging.ERROR)
    assert check_with(logger).code == before


@pytest.mark.parametrize("key", [f"gsk_{KEY}", "hf_" + "aBcDeFgHiJ" * 3])
def test_a_key_that_a_check_captures_is_not_stored(key):
    assert check_with(key).names == ("seconds",)
