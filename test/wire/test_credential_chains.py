"""boto3 and the JavaScript SDK assume a role by themselves. test/clients has Go and Java."""

import sys
from pathlib import Path

from harness.renewal import SHORT_SESSIONS, check_renewal

HERE = Path(__file__).parent


def test_boto3_renews_credentials(make_endpoint):
    check_renewal(make_endpoint(SHORT_SESSIONS), [sys.executable, HERE / "boto3_reader.py"])


def test_javascript_renews_credentials(make_endpoint):
    check_renewal(make_endpoint(SHORT_SESSIONS), ["node", HERE / "javascript/reader.js"])
