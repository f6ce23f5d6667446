"""Compares the chart's RBAC rules with the API audit log.

This module must run after the other modules, whose operator requests fill that log.
"""

import itertools
import json

import yaml

from cluster.kubernetes import Namespace, run_hack_script


def get_granted_permissions(role):
    return {
        permission
        for rule in role["rules"]
        for permission in itertools.product(rule["apiGroups"], rule["resources"], rule["verbs"])
    }


def get_required_permissions(audit_event):
    object_ref = audit_event["objectRef"]
    resource = "/".join(
        object_ref[field] for field in ("resource", "subresource") if field in object_ref
    )
    # A server-side apply that creates an object also requires the `create` verb.
    verbs = {
        audit_event["verb"],
        *(["create"] if audit_event["responseStatus"]["code"] == 201 else []),
    }
    return {(object_ref.get("apiGroup", ""), resource, verb) for verb in verbs}


def test_chart_grants_exactly_the_permissions_that_operator_uses(cluster):
    def render_roles(options):
        manifest = Namespace("a").run_helm("template", "b", "charts/eurekapeer", f"--set={options}")
        objects = [document for document in yaml.safe_load_all(manifest) if document]
        return [document for document in objects if document["kind"].endswith("Role")]

    assert {role["kind"] for role in render_roles("namespaces={c}")} == {"Role"}
    broadest_roles = render_roles(
        "namespaces={c},namespaceSelector.d=e,serviceMonitor.enabled=true"
    )
    granted_permissions = set().union(*map(get_granted_permissions, broadest_roles))

    audit_events = map(json.loads, run_hack_script("cluster", "audit").splitlines())
    assert set().union(*map(get_required_permissions, audit_events)) == granted_permissions
