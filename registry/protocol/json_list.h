#pragma once

#include "registry/protocol/document_node.h"

namespace eurekapeer::protocol {

// Reads a JSON `applications` document one instance at a time, since a full parse tree would be
// several times the size of `json`. `on_field` receives the list's scalar fields. Throws
// MalformedInput.
void read_json_list(std::string_view json, const DocumentNode::Visitor& on_field,
                    const std::function<void(const DocumentNode&)>& on_instance);

}  // namespace eurekapeer::protocol
