"""Prints docs/resources.md from the chart's CRDs. hack/manifests runs this."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

Schema = dict[str, Any]
CRDS = Path(__file__).parents[1] / "charts/eurekapeer/crds"


def format_type(schema: Schema) -> str:
    if "enum" in schema:
        return ", ".join(f"`{choice}`" for choice in schema["enum"])
    if "items" in schema:
        return f"list of {format_type(schema['items'])}"
    return "map" if "additionalProperties" in schema else str(schema.get("type", "any"))


def render_rows(prefix: str, schema: Schema) -> Iterator[str]:
    for name, field in schema.get("properties", {}).items():
        default = f"`{json.dumps(field['default'])}`" if field.get("default", {}) != {} else ""
        if name in schema.get("required", []):
            default = "required"
        description = field.get("description", "")
        yield f"| `{prefix}{name}` | {format_type(field)} | {default} | {description} |"
        yield from render_rows(f"{prefix}{name}.", field)
        yield from render_rows(f"{prefix}{name}[].", field.get("items", {}))


print("# Resources\n\nEvery field, generated from the CRDs by `hack/manifests`.")
print("[EurekaPeer](peers.md) and [EurekaBridge](bridge.md) tell how to use them.")
for crd_path in sorted(CRDS.iterdir(), reverse=True):
    crd = yaml.safe_load(crd_path.read_text())["spec"]
    root_schema = crd["versions"][0]["schema"]["openAPIV3Schema"]
    print(f"\n## {crd['names']['kind']}\n\n{root_schema['description']}\n")
    print(
        "| Field | Type | Default | Meaning |\n|---|---|---|---|",
        *render_rows("", root_schema),
        sep="\n",
    )
