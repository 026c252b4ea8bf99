"""Runs the applications in go/ and java/, as tools/test.mk has built them."""

import re
import subprocess

from harness.clients import BUILD, JAVA


def output_of(endpoint, *command):
    result = subprocess.run(command, env=endpoint.environment(), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_go(endpoint):
    assert "--- PASS" in output_of(endpoint, BUILD / "shop.test", "-test.v")


def test_java_enhanced_client(endpoint):
    output = output_of(endpoint, *JAVA, "org.junit.runner.JUnitCore", "LibraryTest")
    assert re.search(r"OK \([1-9]", output)
