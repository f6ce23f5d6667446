#pragma once

#include <functional>
#include <string_view>

#include "registry/protocol/document_node.h"
#include "registry/protocol/instance.h"

// The `decode_*` functions accept every variant that real clients send, and produce instances that
// every client can parse. All throw MalformedInput.
namespace eurekapeer::protocol {

Instance decode_instance(std::string_view body, Format format, const InputLimits& limits = {});

// Decodes a full list, a delta, a VIP query, one app or one instance. Instances that are not valid
// registrations are skipped, so that one invalid instance does not fail the whole list.
Applications decode_applications(std::string_view body, Format format);

using InstanceCallback = std::function<void(Instance)>;

// Passes each instance to `on_instance` instead of storing it in `Applications::instances`, which
// reduces peak memory.
Applications decode_applications(std::string_view body, Format format,
                                 const InstanceCallback& on_instance);

Instance read_instance(const DocumentNode& node);

// Returns whether `text` is valid as an id, host name, address or app name.
bool is_valid_name(std::string_view text);

// Throws MalformedInput unless the id, host name, address and app of `instance` are valid.
void validate_names(const Instance& instance);

Timestamp parse_timestamp(std::string_view field, std::string_view text);

// Returns false for the reserved keys `@class` and `@xmlns`.
bool is_metadata_key(std::string_view key);

}  // namespace eurekapeer::protocol
