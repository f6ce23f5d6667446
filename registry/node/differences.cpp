#include "registry/node/differences.h"

#include "registry/base/text.h"
#include "registry/base/unicode.h"
#include "registry/protocol/fields.h"

namespace eurekapeer::node {
namespace {

using protocol::Instance;

constexpr std::size_t kMaxDifferenceCount = 8;
constexpr std::size_t kMaxValueLength = 100;

std::string truncate_text(std::string_view text) {
  return text.size() <= kMaxValueLength
             ? std::string(text)
             : std::string(unicode::truncate_utf8(text, kMaxValueLength)) + "...";
}

// Events are posted to chat channels, and Spring Boot Admin clients store passwords in metadata.
bool is_possible_secret(std::string_view key, std::string_view value) {
  const std::string lowercase_key = text::to_lower(key);
  const auto contains_word = [&](const char* word) { return lowercase_key.contains(word); };
  return std::ranges::any_of(std::array{"pass", "pwd", "secret", "token", "key", "credential"},
                             contains_word) ||
         (value.contains('@') && value.contains(':'));
}

std::string_view get_metadata_value(const protocol::Metadata& metadata, const std::string& key) {
  const auto iterator = metadata.find(key);
  return iterator != metadata.end() ? iterator->second : std::string_view();
}

}  // namespace

std::vector<Difference> compute_differences(const protocol::ListedInstance& previous_instance,
                                            const protocol::ListedInstance& current_instance) {
  std::vector<Difference> differences;
  const auto compare_field = [&](std::string_view field_name, std::string_view previous_value,
                                 std::string_view current_value, std::string_view key = {}) {
    if (previous_value == current_value || differences.size() == kMaxDifferenceCount) return;
    const auto format_value = [&](std::string_view value) {
      return !value.empty() && is_possible_secret(key, value) ? "(hidden)" : truncate_text(value);
    };
    differences.push_back({std::string(field_name) + truncate_text(key),
                           format_value(previous_value), format_value(current_value)});
  };
  compare_field("status", to_string(previous_instance.server_fields.status),
                to_string(current_instance.server_fields.status));
  compare_field("overriddenStatus", to_string(previous_instance.server_fields.overridden_status),
                to_string(current_instance.server_fields.overridden_status));
  if (previous_instance.instance == current_instance.instance) return differences;

  // These buffers are reused, because unpacking into new objects would allocate for each field.
  thread_local Instance previous_fields;
  thread_local Instance current_fields;
  previous_instance.instance.unpack_into(previous_fields);
  current_instance.instance.unpack_into(current_fields);
  for (const auto& [field_name, member] : protocol::kTextFields)
    compare_field(field_name, previous_fields.*member, current_fields.*member);
  for (const auto& [field_name, port] :
       {std::pair("port", &Instance::port), {"securePort", &Instance::secure_port}}) {
    const auto format_port = [](protocol::Port port_value) {
      return port_value.is_enabled ? std::to_string(port_value.number) : "";
    };
    if (previous_fields.*port != current_fields.*port)
      compare_field(field_name, format_port(previous_fields.*port),
                    format_port(current_fields.*port));
  }
  for (const auto& [key, value] : current_fields.metadata)
    compare_field("metadata.", get_metadata_value(previous_fields.metadata, key), value, key);
  for (const auto& [key, value] : previous_fields.metadata) {
    if (!current_fields.metadata.contains(key)) compare_field("metadata.", value, "", key);
  }
  return differences;
}

}  // namespace eurekapeer::node
