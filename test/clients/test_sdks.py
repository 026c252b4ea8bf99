"""Runs the applications in go/, java/, javascript/ and rust/, as tools/test.mk has built them."""

import os
import re
import subprocess

import pytest

from harness.clients import BUILD, JAVA
from harness.renewal import SHORT_SESSIONS, check_renewal


def output_of(endpoint, *command):
    result = subprocess.run(command, env=endpoint.environment(), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_go(endpoint):
    assert "--- PASS" in output_of(endpoint, BUILD / "shop.test", "-test.v", "-test.skip=Guregu")


def test_go_renews_credentials(make_endpoint):
    """The SDK makes its providers' STS client before it reads AWS_ENDPOINT_URL."""
    check_renewal(make_endpoint(SHORT_SESSIONS), [BUILD / "go-reader"], ["AWS_ENDPOINT_URL_STS"])


def test_guregu(endpoint):
    assert "--- PASS" in output_of(endpoint, BUILD / "shop.test", "-test.v", "-test.run=Guregu")


def test_java_enhanced_client(endpoint):
    output = output_of(endpoint, *JAVA, "org.junit.runner.JUnitCore", "LibraryTest")
    assert re.search(r"OK \([1-9]", output)


def test_java_renews_credentials(make_endpoint):
    """With an empty hosts file, the program can reach no host by name."""
    command = [*JAVA, f"-Djdk.net.hosts.file={os.devnull}", "TableReader"]
    check_renewal(make_endpoint(SHORT_SESSIONS), command)


@pytest.mark.parametrize("library", ["onetable", "awslite"])
def test_node(endpoint, library):
    node, program = BUILD / "tools/node/bin/node", BUILD / f"javascript/{library}.test.js"
    assert re.search(r"# pass [1-9]", output_of(endpoint, node, "--test-reporter=tap", program))


def test_rust(endpoint):
    assert re.search(r"ok\. [1-9]\d* passed", output_of(endpoint, BUILD / "parcels.test"))
