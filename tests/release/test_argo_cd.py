"""Evaluates the health check from docs/install.md with the Argo CD CLI."""

import json
import re

import pytest
import yaml

from cluster.objects import build_peer_resource
from support.commands import run_command
from support.processes import BUILD_DIRECTORY, REPOSITORY_ROOT


def build_conditions(**status_by_type):
    return [
        {"type": condition_type, "status": str(status), "message": condition_type}
        for condition_type, status in status_by_type.items()
    ]


@pytest.mark.parametrize(
    ("observed_generation", "conditions", "expected_health"),
    [
        (-1, None, "Progressing"),
        (1, build_conditions(Ready=True), "Progressing"),
        (2, build_conditions(Ready=False, Stalled=False), "Progressing"),
        (2, build_conditions(Ready=False, Stalled=True), "Degraded"),
        (2, build_conditions(Ready=True, Stalled=False), "Healthy"),
    ],
)
def test_health_check_maps_conditions_to_health_status(
    observed_generation, conditions, expected_health, tmp_path
):
    guide = (REPOSITORY_ROOT / "docs/install.md").read_text()
    script = yaml.safe_load(
        re.search(r"```yaml\n(resource\.customizations.*?)```", guide, re.DOTALL)[1]
    )
    settings = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "argocd-cm"},
        "data": script,
    }
    resource = build_peer_resource("eureka") | {
        "status": {"observedGeneration": observed_generation, "conditions": conditions}
    }
    resource["metadata"]["generation"] = 2
    for name, content in ("settings", settings), ("resource", resource):
        (tmp_path / name).write_text(json.dumps(content))
    command = (
        "admin",
        "settings",
        "resource-overrides",
        "health",
        "resource",
        "--argocd-cm-path=settings",
    )
    result = run_command(
        BUILD_DIRECTORY / "argo-cd/bin/argocd",
        *command,
        cwd=tmp_path,
        env={"KUBECONFIG": "/dev/null"},
    )
    assert f"STATUS: {expected_health}\n" in result.stdout
