"""DescribeLimits and DescribeEndpoints, whose figures vary by account and region."""

from harness.answers import expect


def test_every_limit_is_positive(endpoint):
    limits = expect(endpoint, "DescribeLimits", {}, {})
    for scope in ("Account", "Table"):
        for flow in ("Read", "Write"):
            assert limits[f"{scope}Max{flow}CapacityUnits"] > 0


def test_an_endpoint_has_an_address_that_may_be_cached(endpoint):
    [described] = expect(endpoint, "DescribeEndpoints", {}, {})["Endpoints"]
    assert described["Address"].endswith(f":{endpoint.port}")
    assert described["CachePeriodInMinutes"] > 0
