"""Checks that the tolerance rules reject differences that their rows do not describe."""

import pytest

from .calls import EurekaRequest
from .tolerated import InstanceHistory, classify_field_difference, find_deviations

PREVIOUS_INSTANCE = {"status": "UP", "ipAddr": "192.0.2.1", "lastDirtyTimestamp": "2"}


@pytest.mark.parametrize(("status_code", "is_tolerated"), [(404, True), (409, False), (500, False)])
def test_older_heartbeat_tolerates_only_404(status_code, is_tolerated):
    request = EurekaRequest(
        "heartbeat", "PUT", "apps/A/a", {"lastDirtyTimestamp": 1}, write={"action": "Heartbeat"}
    )
    (deviation,) = find_deviations(request, PREVIOUS_INSTANCE, InstanceHistory())
    responses = {"/code": status_code}, {"/code": 200}
    assert deviation.is_response_difference_tolerated("/code", *responses) == is_tolerated


@pytest.mark.parametrize(
    ("name", "value", "is_tolerated"),
    [("status", "OUT_OF_SERVICE", True), ("status", "DOWN", False), ("hostName", "a.test", False)],
)
def test_own_status_tolerates_only_registered_status(name, value, is_tolerated):
    instance = PREVIOUS_INSTANCE | {"status": "OUT_OF_SERVICE", "lastDirtyTimestamp": "3"}
    request = EurekaRequest(
        "register", "POST", "apps/A", write={"action": "Register", "instanceInfo": instance}
    )
    (deviation,) = find_deviations(request, PREVIOUS_INSTANCE, InstanceHistory())
    path = f"/instance/{name}"
    responses = {"/code": 200, path: value}, {"/code": 200, path: "UP"}
    assert deviation.is_instance_difference_tolerated(path, *responses) == is_tolerated


@pytest.mark.parametrize(("status", "expected_row"), [("SLEEPY", "bad-values"), ("DOWN", None)])
def test_bad_values_tolerates_400_only_for_invalid_status(status, expected_row):
    request = EurekaRequest("set override", "PUT", "apps/A/a/status", {"value": status})
    responses = {"/code": 400, "/type": "text/plain", "/error": "invalid value"}, {"/code": 404}
    assert classify_field_difference(request, "/code", *responses) == expected_row
