"""Flattens a response into a map from field path to value, for field-by-field comparison."""

from xml.etree import ElementTree


def flatten_response(response):
    fields = {"/code": response.status_code}
    if not response.content:
        return fields
    content_type = response.headers.get("Content-Type", "").split(";")[0]
    fields |= {"/type": content_type, "/encoding": response.headers.get("Content-Encoding")}
    if response.status_code not in (200, 409):
        fields["/error"] = response.text
    elif response.text.startswith("{"):
        flatten_value("", response.json(), fields)
    else:
        root = ElementTree.fromstring(response.content)
        flatten_value("", {root.tag: from_xml(root)}, fields)
    return fields


def from_xml(element):
    value = {f"@{name}": text for name, text in element.attrib.items()}
    for child in element:
        if child.tag in ("application", "instance"):
            value.setdefault(child.tag, []).append(from_xml(child))
        else:
            value[child.tag] = from_xml(child)
    return value if len(element) else {**value, "$": element.text or ""}


def get_item_label(item, index):
    name = item.get("instanceId", item.get("name", index))
    return name["$"] if isinstance(name, dict) else name


def flatten_value(path, value, fields):
    if isinstance(value, list):
        fields[f"{path}/count"] = len(value)
        for index, item in enumerate(value):
            flatten_value(f"{path}[{get_item_label(item, index)}]", item, fields)
    elif isinstance(value, dict):
        if not path.endswith("/metadata"):
            fields[f"{path}/order"] = list(value)
        for name, child_value in value.items():
            flatten_value(
                path if name == "$" and len(value) == 1 else f"{path}/{name}", child_value, fields
            )
    else:
        fields[path] = value
