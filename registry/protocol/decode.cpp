#include "registry/protocol/decode.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "registry/base/text.h"
#include "registry/base/unicode.h"
#include "registry/protocol/fields.h"
#include "registry/protocol/json_list.h"

namespace eurekapeer::protocol {
namespace {

std::string_view get_scalar_text(std::string_view field, const DocumentNode& node) {
  const auto scalar_text = node.get_text();
  if (!scalar_text || node.is_array_item()) {
    throw MalformedInput(fmt::format("{} must be a scalar, not an object or array", field));
  }
  return *scalar_text;
}

// Returns nullopt for blank `text`, which fargo sends for unset fields.
std::optional<std::int64_t> parse_number(std::string_view field, std::string_view text,
                                         std::int64_t min_value, std::int64_t max_value) {
  text = text::trim_whitespace(text);
  if (text.empty()) return std::nullopt;
  if (text.ends_with(".0")) text.remove_suffix(2);
  const auto number = text::to_number<std::int64_t>(text);
  if (!number || *number < min_value || *number > max_value) {
    throw MalformedInput(fmt::format("{} must be an integer from {} to {}, not {}", field,
                                     min_value, max_value, text::quote_text(text)));
  }
  return number;
}

template <class Number>
void read_number(std::string_view field, const DocumentNode& node, Number& target) {
  using NumericLimits = std::numeric_limits<Number>;
  if (const auto number = parse_number(field, get_scalar_text(field, node), NumericLimits::min(),
                                       NumericLimits::max())) {
    target = static_cast<Number>(*number);
  }
}

Status read_status(std::string_view field, const DocumentNode& node) {
  const auto status_name = get_scalar_text(field, node);
  return parse_status(node.get_format() == Format::xml
                          ? text::to_upper(text::trim_whitespace(status_name))
                          : status_name)
      .value_or(Status::unknown);
}

void read_port(std::string_view field, const DocumentNode& node, Port& port) {
  if (node.get_text()) {
    read_number(field, node, port.number);
    // In JSON, a scalar non-zero port number implies `port.is_enabled`.
    if (node.get_format() == Format::json) port.is_enabled = port.number != 0;
  }
  for_each_value(node, [&](std::string_view field_name, const DocumentNode& field_node) {
    if (field_name == "$") read_number(field, field_node, port.number);
    if (field_name == "@enabled")
      port.is_enabled =
          text::is_equal_ignoring_case(get_scalar_text(field_name, field_node), "true");
  });
}

void read_metadata(const DocumentNode& node, Metadata& metadata) {
  node.for_each_text([&](std::string_view key, std::string_view value) {
    if (is_metadata_key(key)) metadata.insert_or_assign(std::string(key), value);
  });
}

// Uses only the `name` field: clients send arbitrary class names, or none.
void read_data_center(const DocumentNode& node, Instance& instance) {
  std::string data_center_name;
  for_each_value(node, [&](std::string_view field_name, const DocumentNode& field_node) {
    if (field_name == "name")
      data_center_name = text::trim_whitespace(get_scalar_text("dataCenterInfo.name", field_node));
    if (field_name == "metadata") read_metadata(field_node, instance.amazon_metadata);
  });
  if (data_center_name.empty()) throw MalformedInput("Missing dataCenterInfo Name");
  const auto name_iterator = std::ranges::find_if(kDataCenterNames, [&](auto valid_name) {
    return text::is_equal_ignoring_case(valid_name, data_center_name);
  });
  if (name_iterator == kDataCenterNames.end()) {
    throw MalformedInput("dataCenterInfo.name must be MyOwn, Netflix or Amazon, not " +
                         text::quote_text(data_center_name));
  }
  instance.data_center = static_cast<DataCenter>(name_iterator - kDataCenterNames.begin());
  if (instance.data_center != DataCenter::amazon) instance.amazon_metadata.clear();
}

// The server assigns the lease and update timestamps, so an invalid value from a client is clamped
// to [0, `kMaxTimestamp`] rather than rejected.
Timestamp parse_timestamp_leniently(const DocumentNode& node) {
  const auto number = text::to_number<Timestamp>(node.get_text().value_or(""));
  return std::clamp<Timestamp>(number.value_or(0), 0, kMaxTimestamp);
}

void read_lease(const DocumentNode& node, Instance& instance) {
  ServerFields& server_fields = instance.server_fields;
  for_each_value(node, [&](std::string_view field_name, const DocumentNode& field_node) {
    if (field_name == "renewalIntervalInSecs")
      read_number(field_name, field_node, instance.renewal_seconds);
    if (field_name == "durationInSecs") read_number(field_name, field_node, instance.lease_seconds);
    if (field_name == "registrationTimestamp")
      server_fields.registration_timestamp = parse_timestamp_leniently(field_node);
    if (field_name == "lastRenewalTimestamp")
      server_fields.last_renewal_timestamp = parse_timestamp_leniently(field_node);
    if (field_name == "evictionTimestamp")
      server_fields.eviction_timestamp = parse_timestamp_leniently(field_node);
    if (field_name == "serviceUpTimestamp")
      server_fields.service_up_timestamp = parse_timestamp_leniently(field_node);
  });
  instance.renewal_seconds = std::max(instance.renewal_seconds, 0);
  if (instance.lease_seconds <= 0) instance.lease_seconds = kDefaultLeaseSeconds;
}

void read_field(std::string_view field_name, const DocumentNode& field_node, Instance& instance) {
  ServerFields& server_fields = instance.server_fields;
  if (const auto field = std::ranges::find(kTextFields, field_name, &TextField::name);
      field != kTextFields.end()) {
    instance.*field->member = get_scalar_text(field_name, field_node);
  } else if (field_name == "status") {
    server_fields.status = read_status(field_name, field_node);
  } else if (field_name == "overriddenStatus" || field_name == "overriddenstatus") {
    server_fields.overridden_status = read_status(field_name, field_node);
  } else if (field_name == "port" || field_name == "securePort") {
    read_port(field_name, field_node, field_name == "port" ? instance.port : instance.secure_port);
  } else if (field_name == "countryId") {
    read_number(field_name, field_node, instance.country_id);
  } else if (field_name == "dataCenterInfo") {
    read_data_center(field_node, instance);
  } else if (field_name == "leaseInfo") {
    read_lease(field_node, instance);
  } else if (field_name == "metadata") {
    read_metadata(field_node, instance.metadata);
  } else if (field_name == "lastDirtyTimestamp") {
    instance.last_dirty_timestamp =
        parse_timestamp(field_name, get_scalar_text(field_name, field_node));
  } else if (field_name == "lastUpdatedTimestamp") {
    server_fields.last_updated_timestamp = parse_timestamp_leniently(field_node);
  } else if (field_name == "actionType") {
    server_fields.action =
        from_name<Action>(kActionNames, field_node.get_text().value_or("")).value_or(Action::added);
  } else if (field_name == "isCoordinatingDiscoveryServer") {
    server_fields.is_coordinating_server = field_node.get_text() == "true";
  }
}

void resolve_instance_id(Instance& instance, Format format) {
  std::string& id = instance.id;
  // Early Spring Cloud releases send the id under the metadata key `instanceId`.
  if (const auto legacy_id_iterator = instance.metadata.find("instanceId");
      id.empty() && format == Format::json && legacy_id_iterator != instance.metadata.end()) {
    id = legacy_id_iterator->second.starts_with(instance.host_name)
             ? legacy_id_iterator->second
             : instance.host_name + ":" + legacy_id_iterator->second;
  }
  if (instance.data_center == DataCenter::amazon) {
    std::string& amazon_id = instance.amazon_metadata["instance-id"];
    if (id.empty()) id = amazon_id;
    if (amazon_id.empty()) amazon_id = id.empty() ? instance.host_name : id;
  }
  if (id.empty()) id = instance.host_name;
}

void validate_name(std::string_view field_value, std::string_view field_name) {
  if (text::trim_whitespace(field_value).empty())
    throw MalformedInput(fmt::format("Missing {}", field_name));
  if (!is_valid_name(field_value)) {
    throw MalformedInput(fmt::format("{} contains a control character: {}", field_name,
                                     text::quote_text(field_value)));
  }
}

void emit_instance_if_valid(const DocumentNode& node, const InstanceCallback& on_instance) {
  std::optional<Instance> instance;
  try {
    instance = read_instance(node);
  } catch (const MalformedInput&) {
    return;
  }
  on_instance(std::move(*instance));
}

void read_application(const DocumentNode& application, const InstanceCallback& on_instance) {
  for_each_value(application, [&](std::string_view field_name, const DocumentNode& field_node) {
    if (field_name == "instance") emit_instance_if_valid(field_node, on_instance);
  });
}

}  // namespace

Instance read_instance(const DocumentNode& node) {
  Instance instance;
  bool has_data_center = false;
  for_each_value(node, [&](std::string_view field_name, const DocumentNode& field_node) {
    read_field(field_name, field_node, instance);
    has_data_center |= field_name == "dataCenterInfo";
  });
  resolve_instance_id(instance, node.get_format());
  validate_names(instance);
  if (!has_data_center) throw MalformedInput("Missing dataCenterInfo");
  instance.app = normalize_app_name(instance.app);
  if (node.get_format() == Format::json)
    instance.app_group = normalize_app_name(instance.app_group);
  if (instance.sid == "na" || instance.sid == "unknown") instance.sid.clear();
  return instance;
}

// XML cannot represent most control characters, U+FFFE or U+FFFF, so two names that differ only in
// those characters would collide.
bool is_valid_name(std::string_view text) {
  return !text::trim_whitespace(text).empty() && unicode::is_valid_utf8(text) &&
         std::ranges::none_of(text, [](unsigned char c) { return c < 0x20; }) &&
         !text.contains("\xEF\xBF\xBE") && !text.contains("\xEF\xBF\xBF");
}

void validate_names(const Instance& instance) {
  validate_name(instance.id, "instanceId");
  validate_name(instance.host_name, "hostname");
  validate_name(instance.ip, "ip address");
  validate_name(instance.app, "appName");
}

Instance decode_instance(std::string_view body, Format format, const InputLimits& limits) {
  if (body.size() > limits.max_instance_bytes) {
    throw LimitExceeded("instance size in bytes", limits.max_instance_bytes, "instance-bytes",
                        body.size());
  }
  std::optional<Instance> instance;
  DocumentNode::parse_document(body, format, limits, [&](const DocumentNode& document) {
    for_each_value(document, [&](std::string_view field_name, const DocumentNode& field_node) {
      if (field_name == "instance") instance = read_instance(field_node);
    });
  });
  if (!instance) throw MalformedInput("invalid document: root field 'instance' is missing");
  validate_limits(limits, *instance);
  return std::move(*instance);
}

Applications decode_applications(std::string_view body, Format format) {
  std::vector<Instance> instances;
  Applications list = decode_applications(
      body, format, [&](Instance instance) { instances.push_back(std::move(instance)); });
  list.instances = std::move(instances);
  return list;
}

Applications decode_applications(std::string_view body, Format format,
                                 const InstanceCallback& on_instance) {
  std::optional<Applications> list;
  const auto read_list_field = [&](std::string_view field_name, const DocumentNode& field_node) {
    if (field_name == "application") read_application(field_node, on_instance);
    if (field_name == "apps__hashcode" || field_name == "apps_hashcode")
      list->hash = get_scalar_text(field_name, field_node);
    if (field_name == "versions__delta" || field_name == "versions_delta") {
      read_number(field_name, field_node, list->version);
    }
  };
  if (body.starts_with(R"({"applications")")) {
    list.emplace();
    read_json_list(body, read_list_field,
                   [&](const DocumentNode& node) { emit_instance_if_valid(node, on_instance); });
    return std::move(*list);
  }
  DocumentNode::parse_document(body, format, {}, [&](const DocumentNode& document) {
    for_each_value(document, [&](std::string_view field_name, const DocumentNode& field_node) {
      if (field_name == "instance" || field_name == "application" || field_name == "applications")
        list.emplace();
      if (field_name == "instance") emit_instance_if_valid(field_node, on_instance);
      if (field_name == "application") read_application(field_node, on_instance);
      if (field_name == "applications") for_each_value(field_node, read_list_field);
    });
  });
  if (!list) throw MalformedInput("invalid document: root field 'applications' is missing");
  return std::move(*list);
}

Timestamp parse_timestamp(std::string_view field, std::string_view text) {
  return parse_number(field, text, 0, kMaxTimestamp).value_or(0);
}

bool is_metadata_key(std::string_view key) {
  return key != "@class" && key != "@xmlns";
}

}  // namespace eurekapeer::protocol
