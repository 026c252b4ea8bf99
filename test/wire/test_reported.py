"""Replays ../shared/cases: requests that other servers, or version 1.0, got wrong."""

import json
import re

import pytest

from cluster import CHECKOUT
from harness.answers import assert_matches, send

CASES = CHECKOUT.parent / "shared/cases"


def cases():
    if not CASES.exists():
        return [pytest.param(None, id="all")]  # for the `shared` fixture to skip
    return [
        pytest.param(case, id=case["id"])
        for name in ["reported.json", "differences.json"]
        for case in json.loads((CASES / name).read_text())
    ]


def find(document, path):
    """Raises LookupError if the path is missing."""
    for step in path.split("."):
        document = document[int(step) if isinstance(document, list) else step]
    return document


def substitute(step, saved):
    text = re.sub(r"\$\{(\w+)\}", lambda name: json.dumps(saved[name[1]])[1:-1], json.dumps(step))
    return json.loads(text)


def send_settled(endpoint, operation, request):
    if "IndexName" in request or operation == "UpdateTable":
        endpoint.db.sql("SELECT dynamo_wait_for_indexes(%s)", request["TableName"])
    return send(endpoint, operation, request)


def check(step, response):
    assert response.error == step.get("error"), f"{step['op']}: {response.body}"
    assert response.status == (400 if "error" in step else 200)
    assert_matches(step.get("error_body", step.get("expect", {})), response.json)
    for path in step.get("absent", []):
        with pytest.raises(LookupError):
            find(response.json, path)
    for path, pattern in step.get("match", {}).items():
        assert re.fullmatch(pattern, find(response.json, path)), path


@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize("case", cases())
def test_reported(endpoint, case):
    saved = {}
    for template in case["steps"]:
        step = substitute(template, saved)
        response = send_settled(endpoint, step["op"], step["request"])
        check(step, response)
        saved |= {name: find(response.json, path) for name, path in step.get("save", {}).items()}
