"""Tolerated differences from the stock server, named as their rows in docs/compatibility.md.

Each rule names the fields that may differ and their permitted values. Fields are keyed by the paths
of `flatten_response`, and None stands for an absent field. Any other difference fails the test.
"""

import re
from dataclasses import dataclass, field

from .calls import STATUSES

CLIENT_CONTROLLED_STATUSES = {"UP", "OUT_OF_SERVICE"}
EMPTY_MAP_CLASS = "java.util.Collections$EmptyMap"
EMPTY_BODY_STATUS_CODES = 404, 405, 406
TEXT_BODY_STATUS_CODES = 400, 415
STOCK_GENERIC_ERROR_PATTERN = r'[<"]timestamp[>"]|Whitelabel Error Page|cannot parse request body'
TOMBSTONE_OMITTED_PATTERN = r"(sid|appGroupName|asgName|\w+Url)(/order)?"
SERVER_TIMESTAMP_PATTERN = r"/(registration|lastRenewal|eviction|serviceUp|lastUpdated)Timestamp$"
# The fields of the status page that describe the server's own process, host or start time.
SERVER_SPECIFIC_PATTERN = (
    r"/com\.netflix\.eureka\.util\.StatusInfo/("
    r"generalStats/(order|num-of-cpus|total-avail-memory|current-memory-usage|server-uptime)"
    r"|instanceInfo/(order|instanceId|hostName|ipAddr|port/\$|\w+Url|metadata(/.+)?|actionType"
    r"|last(Dirty|Updated)Timestamp|isCoordinatingDiscoveryServer)"
    r")(/order)?"
)


def classify_field_difference(request, path, actual, stock):
    """Returns the row that tolerates the difference in the field at `path`, or None."""
    if actual["/code"] != stock["/code"] or actual["/code"] not in (200, 409):
        return classify_error_difference(request, path, actual, stock)
    if request.route == "status":
        return "status-page" if re.fullmatch(SERVER_SPECIFIC_PATTERN, path) else None
    if request.route == "delta" and is_omitted_from_tombstone(path, actual, stock):
        return "departed-fields"
    actual_value, stock_value = actual.get(path), stock.get(path)
    if type(actual_value) is not type(stock_value):
        return None
    if re.search(SERVER_TIMESTAMP_PATTERN, path):
        return "timestamps" if (int(actual_value) == 0) == (int(stock_value) == 0) else None
    if request.route == "delta" and path == "/applications/versions__delta":
        return "delta-version"
    is_xml_status = path == "/instance/status" and stock["/type"] == "application/xml"
    if is_xml_status and stock_value == "DOWN" and actual_value in ("OUT_OF_SERVICE", "UNKNOWN"):
        return "xml-status"
    return None


def classify_error_difference(request, path, actual, stock):
    """Like `classify_field_difference`, for a pair in which at least one response is an error."""
    status_codes = actual["/code"], stock["/code"]
    if request.route == "overrides" and status_codes == (200, 404):
        # `ServerPair.compare_overrides` checks the entries of the map.
        is_tolerated = path not in ("/type", "/encoding")
        return "status-overrides" if is_tolerated else None
    if not has_documented_error_body(actual):
        return None
    has_invalid_status = request.route == "set override" and request.query["value"] not in STATUSES
    if has_invalid_status and status_codes in ((400, 404), (400, 500)):
        return "bad-values" if path in ("/code", "/type", "/error") else None
    if actual["/code"] != stock["/code"]:
        return None
    # A specific message of the stock server, such as "Missing hostname", must be reproduced.
    is_generic_error = re.search(STOCK_GENERIC_ERROR_PATTERN, stock.get("/error", ""))
    return "error-bodies" if path == "/type" or (path == "/error" and is_generic_error) else None


def has_documented_error_body(fields):
    if fields["/code"] in EMPTY_BODY_STATUS_CODES:
        return fields.keys() == {"/code"}
    return fields["/code"] in TEXT_BODY_STATUS_CODES and fields.get("/type") == "text/plain"


def is_omitted_from_tombstone(path, actual, stock):
    """Returns whether `path` differs only because a delta's deletion omits optional fields."""
    instance_path, _, name = path.rpartition("]/")
    if actual.get(f"{instance_path}]/actionType") != "DELETED":
        return False
    if name == "order":
        return actual[path] == [
            key for key in stock.get(path, []) if not re.fullmatch(TOMBSTONE_OMITTED_PATTERN, key)
        ]
    if match := re.fullmatch(r"(?:dataCenterInfo/)?metadata(/.+)?", name):
        empty_map_fields = {"/@class": EMPTY_MAP_CLASS, "/$": "", None: ""}
        return actual.get(path) in (None, empty_map_fields.get(match[1]))
    return path not in actual and bool(re.fullmatch(TOMBSTONE_OMITTED_PATTERN, name))


@dataclass
class InstanceHistory:
    """The writes to one instance since its last cancellation."""

    is_after_cancellation: bool = False
    client_statuses: set = field(default_factory=set)
    metadata_edits: dict = field(default_factory=dict)
    request_log: list = field(default_factory=list)


@dataclass
class Deviation:
    """The differences that one row permits for one write."""

    row_name: str
    # The permitted (eurekapeer, stock) status codes of the write, if they may differ.
    status_codes: tuple | None = None
    # eurekapeer's permitted values, keyed by each stored instance field that may differ.
    instance_fields: dict = field(default_factory=dict)
    # Whether eurekapeer may ignore the registration, so that the instance stays unregistered.
    can_stay_unregistered: bool = False

    def is_response_difference_tolerated(self, path, actual, stock):
        return path == "/code" and (actual[path], stock[path]) == self.status_codes

    def is_instance_difference_tolerated(self, path, actual, stock):
        if self.can_stay_unregistered and actual == {"/code": 404} and stock["/code"] == 200:
            return True
        name = path.removeprefix("/instance/")
        if actual["/code"] != stock["/code"] or name not in self.instance_fields:
            return False
        return actual.get(path) in self.instance_fields[name]


class NonzeroTimestamps:
    def __contains__(self, value):
        return isinstance(value, int) and value > 0


def permit_statuses(statuses):
    """Returns `instance_fields` for `statuses`. The first UP also sets `serviceUpTimestamp`."""
    timestamps = NonzeroTimestamps() if "UP" in statuses else ()
    return {"status": statuses, "leaseInfo/serviceUpTimestamp": timestamps}


def find_deviations(request, previous_instance, history):
    """Yields each deviation that applies to the write `request`.

    `previous_instance` is the instance on both servers before the write, or None.
    """
    action, status = request.write["action"], request.write.get("status")
    if action == "Register":
        yield from find_registration_deviations(request, previous_instance, history)
        return
    if previous_instance is None:
        return
    dirty_timestamp = (request.query | request.write).get("lastDirtyTimestamp")
    previous_timestamp = int(previous_instance["lastDirtyTimestamp"])
    is_older = dirty_timestamp is not None and dirty_timestamp < previous_timestamp
    if action == "Heartbeat" and not request.is_replication and is_older:
        yield Deviation("older-heartbeat", status_codes=(404, 200))
    if action == "StatusUpdate" and status == previous_instance["status"] != "UP":
        instance_fields = {
            "overriddenStatus": {status},
            "actionType": {"MODIFIED"},
            "lastDirtyTimestamp": {str(max(dirty_timestamp or 0, previous_timestamp))},
        }
        yield Deviation("override-always-stored", instance_fields=instance_fields)
    if action == "DeleteStatusOverride" and status in (None, "UNKNOWN"):
        instance_fields = permit_statuses(history.client_statuses)
        yield Deviation("override-removal", instance_fields=instance_fields)


def find_registration_deviations(request, previous_instance, history):
    instance = request.write["instanceInfo"]
    if request.is_replication and previous_instance is None and history.is_after_cancellation:
        yield Deviation("stale-java-writes", can_stay_unregistered=True)
    if request.is_replication and instance.get("overriddenStatus", "UNKNOWN") != "UNKNOWN":
        previous_override = (previous_instance or {}).get("overriddenStatus", "UNKNOWN")
        instance_fields = permit_statuses({get_client_status(request)})
        instance_fields["overriddenStatus"] = {previous_override}
        yield Deviation("stale-java-writes", instance_fields=instance_fields)
    if previous_instance is None:
        return
    if history.metadata_edits:
        edits = {f"metadata/{key}": {value} for key, value in history.metadata_edits.items()}
        yield Deviation("lasting-edits", instance_fields=edits | {"metadata/@class": {None}})
    is_moved = is_older_from_new_address(request, previous_instance)
    if is_moved:
        instance_fields = {"lastDirtyTimestamp": {str(instance["lastDirtyTimestamp"])}}
        yield Deviation("another-address", instance_fields=instance_fields)
    is_newer = int(instance["lastDirtyTimestamp"]) > int(previous_instance["lastDirtyTimestamp"])
    statuses = {instance["status"], previous_instance["status"]}
    if (is_newer or is_moved) and statuses == CLIENT_CONTROLLED_STATUSES:
        yield Deviation("own-status", instance_fields=permit_statuses({instance["status"]}))


def get_client_status(request):
    """Returns the client's status in the registration `request`.

    A Java peer overwrites that status with the override. eurekapeer then assumes UP.
    """
    instance = request.write["instanceInfo"]
    is_overwritten = instance["status"] == instance.get("overriddenStatus") != "UNKNOWN"
    return "UP" if request.is_replication and is_overwritten else instance["status"]


def is_older_from_new_address(request, previous_instance):
    instance = request.write.get("instanceInfo")
    if instance is None or previous_instance is None:
        return False
    is_older = int(instance["lastDirtyTimestamp"]) < int(previous_instance["lastDirtyTimestamp"])
    return is_older and instance["ipAddr"] != previous_instance["ipAddr"]
