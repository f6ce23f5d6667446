#include "registry/node/saved_state.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "registry/protocol/decode.h"
#include "registry/protocol/limits.h"
#include "registry/protocol/node_status.h"

namespace eurekapeer::node {
namespace {

using Json = nlohmann::ordered_json;
using protocol::MalformedInput;

constexpr int kFormatVersion = 1;
constexpr auto kOverrideKinds = std::to_array<std::string_view>({"none", "set", "reset"});

// Enforces the same range as a mesh message, because a peer would reject any other value.
std::int64_t read_integer(const Json& object, const char* field_name, std::int64_t max_value) {
  const auto number = protocol::get_integer_field(object, field_name).value_or(-1);
  if (number < 0 || number > max_value)
    throw MalformedInput(
        fmt::format("field '{}' is missing or out of range: expected an integer from 0 to {}",
                    field_name, max_value));
  return number;
}

core::HlcTimestamp read_timestamp(const Json& object, const char* field_name = "stamp") {
  return read_integer(object, field_name, protocol::kMaxTimestamp * 500);
}

template <class T>
T require_value(std::optional<T> value, const Json& object, const char* field_name) {
  if (!value) {
    throw MalformedInput(fmt::format("field '{}' has the invalid value {}", field_name,
                                     text::quote_text(object.at(field_name).get<std::string>())));
  }
  return *value;
}

std::uint64_t read_hex(const Json& object, const char* field_name) {
  return require_value(text::to_number<std::uint64_t>(object.at(field_name).get<std::string>(), 16),
                       object, field_name);
}

core::Principal read_author(const Json& object) {
  return core::Principal::from_user_and_address(object.at("login").get<std::string>(),
                                                object.at("from").get<std::string>());
}

core::Override read_override(const Json& object) {
  return {read_timestamp(object),
          require_value(protocol::from_name<core::Override::Kind>(
                            kOverrideKinds, object.at("kind").get<std::string>()),
                        object, "kind"),
          require_value(protocol::parse_status(object.at("status").get<std::string>()), object,
                        "status"),
          {read_author(object), read_integer(object, "time", protocol::kMaxTimestamp),
           object.at("reason")}};
}

// The JSON is formatted directly, because building a document for a large state is many times
// slower.
std::string quote_json(std::string_view value) {
  const bool needs_escaping = std::ranges::any_of(value, [](unsigned char byte) {
    return byte < ' ' || byte > '~' || byte == '"' || byte == '\\';
  });
  return needs_escaping ? protocol::serialize_json(value) : '"' + std::string(value) + '"';
}

std::string encode_edit(const core::MetadataEdit& edit) {
  const core::Principal& author = edit.attribution.principal;
  return fmt::format(R"({{"stamp":{},"value":{},"replaced":"{:016x}","login":{},"from":{}}})",
                     edit.timestamp, edit.value ? quote_json(*edit.value) : "null",
                     edit.replaced_value_hash, quote_json(author.get_user()),
                     quote_json(author.get_address()));
}

void append_admin_state(std::string& json, const protocol::InstanceKey& key,
                        const core::AdminState& admin_state) {
  json += fmt::format(R"({{"app":{},"id":{})", quote_json(key.first), quote_json(key.second));
  if (admin_state.override.timestamp != 0)
    json += R"(,"override":)" + encode_override(admin_state.override);
  const char* prefix = R"(,"metadata":{)";
  for (const auto& [metadata_key, edit] : admin_state.edits)
    json += fmt::format("{}{}:{}", std::exchange(prefix, ","), quote_json(metadata_key),
                        encode_edit(edit));
  if (!admin_state.edits.empty()) json += '}';
  if (admin_state.clear_timestamp != 0)
    json += fmt::format(R"(,"ended":{})", admin_state.clear_timestamp);
  json += '}';
}

core::AdminState read_admin_state(const Json& object) {
  core::AdminState admin_state;
  if (object.contains("override")) admin_state.override = read_override(object["override"]);
  if (object.contains("ended")) admin_state.clear_timestamp = read_timestamp(object, "ended");
  const Json edits = object.value("metadata", Json::object());
  for (const auto& [key, edit] : edits.items()) {
    if (!protocol::is_metadata_key(key))
      throw MalformedInput("invalid metadata key " + text::quote_text(key));
    const Json& edited_value = edit.at("value");
    admin_state.edits[key] = {
        read_timestamp(edit),
        edited_value.is_null() ? std::nullopt : std::optional(edited_value.get<std::string>()),
        read_hex(edit, "replaced"),
        {read_author(edit)}};
  }
  return admin_state;
}

}  // namespace

std::string encode_override(const core::Override& override) {
  const core::Attribution& attribution = override.attribution;
  return fmt::format(
      R"({{"kind":"{}","status":"{}","login":{},"from":{},"time":{},"reason":{},"stamp":{}}})",
      kOverrideKinds.at(static_cast<std::size_t>(override.kind)), to_string(override.status),
      quote_json(attribution.principal.get_user()), quote_json(attribution.principal.get_address()),
      attribution.time, quote_json(attribution.reason), override.timestamp);
}

void SavedState::replay_record(SavedState record) {
  for (auto& [key, admin_state] : record.admin_states) {
    if (admin_state.is_persistent() || admin_state.clear_timestamp != 0) {
      admin_states[key] = std::move(admin_state);
      replayed_clocks[key] = record.clock;
    } else {
      admin_states.erase(key);
    }
  }
  log_position = record.log_position;
}

core::HybridClock::ClockReading SavedState::get_clock(const protocol::InstanceKey& key) const {
  const auto iterator = replayed_clocks.find(key);
  return iterator != replayed_clocks.end() ? iterator->second : clock;
}

std::string SavedState::encode_state() const {
  std::string json = fmt::format(
      R"({{"version":{},"time":{},"timeline":"{:016x}","clock":{},"instances":{},"keys":"{:016x}",)",
      kFormatVersion, save_time, clock.timeline_id, clock.time, instance_count, keys_digest);
  if (log_position) {
    json += fmt::format(R"("log":"{:016x}","sequence":{},)", log_position->log_id,
                        log_position->sequence);
  }
  json += R"("admin":[)";
  const char* separator = "";
  for (const auto& [key, admin_state] : admin_states) {
    json += std::exchange(separator, ",");
    append_admin_state(json, key, admin_state);
  }
  json += "]}\n";
  return json;
}

SavedState SavedState::decode_state(std::string_view json_text) try {
  const Json json = Json::parse(json_text);
  if (json.at("version") != kFormatVersion)
    throw MalformedInput(fmt::format("unsupported format version {}; this release reads version {}",
                                     read_integer(json, "version", INT32_MAX), kFormatVersion));
  SavedState saved_state{read_integer(json, "time", protocol::kMaxTimestamp),
                         {read_timestamp(json, "clock"), read_hex(json, "timeline")},
                         static_cast<std::size_t>(read_integer(json, "instances", INT32_MAX)),
                         read_hex(json, "keys")};
  if (json.contains("log")) {
    saved_state.log_position =
        LogPosition{read_hex(json, "log"),
                    static_cast<std::uint64_t>(read_integer(json, "sequence", INT64_MAX))};
  }
  for (const Json& admin_object : json.at("admin")) {
    const protocol::InstanceKey key(admin_object.at("app").get<std::string>(),
                                    admin_object.at("id").get<std::string>());
    if (!protocol::is_valid_name(key.first) || !protocol::is_valid_name(key.second))
      throw MalformedInput(fmt::format("invalid app {} or id {}", text::quote_text(key.first),
                                       text::quote_text(key.second)));
    saved_state.admin_states[key] = read_admin_state(admin_object);
  }
  return saved_state;
} catch (const Json::exception& error) {
  throw MalformedInput(error.what());
}

}  // namespace eurekapeer::node
