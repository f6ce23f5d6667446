#include "registry/protocol/limits.h"

#include <fmt/format.h>

#include <algorithm>

#include "registry/base/text.h"
#include "registry/protocol/decode.h"
#include "registry/protocol/fields.h"

namespace eurekapeer::protocol {
namespace {

// eureka-js-client indexes instances by VIP in a plain object, and fails on an inherited property
// name.
constexpr auto kJavaScriptNames = std::to_array<std::string_view>(
    {"constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toLocaleString",
     "toString", "valueOf", "__proto__", "__defineGetter__", "__defineSetter__", "__lookupGetter__",
     "__lookupSetter__"});

// Above `max_name_bytes`, an id might exceed the URL length limit, and a metadata key makes Jackson
// reject the whole list.
void validate_name_length(const InputLimits& limits, std::string_view name) {
  if (name.size() <= limits.max_name_bytes) return;
  throw LimitExceeded("byte length of an app name, id or metadata key", limits.max_name_bytes,
                      "name-bytes", name.size());
}

// `max_vip_count` limits the VIP count because each VIP has a separate cached list.
void validate_vips(const InputLimits& limits, std::string_view vip_list) {
  const auto vips = text::split_nonempty(vip_list, ',');
  if (vips.size() > limits.max_vip_count)
    throw LimitExceeded("VIP count", limits.max_vip_count, "vips", vips.size());
  for (const std::string_view raw_vip : vips) {
    const std::string_view vip = text::trim_whitespace(raw_vip);
    if (!vip.empty() && !is_valid_name(vip)) {
      throw MalformedInput(
          fmt::format("VIP {} contains a control character", text::quote_text(vip)));
    }
    if (std::ranges::contains(kJavaScriptNames, vip)) {
      throw MalformedInput(fmt::format("VIP {} is a reserved property name in JavaScript clients",
                                       text::quote_text(vip)));
    }
  }
}

}  // namespace

LimitExceeded::LimitExceeded(std::string_view description, std::size_t max_value,
                             std::string_view setting_key, std::optional<std::size_t> actual_value)
    : MalformedInput(fmt::format("{} exceeds {} (eurekapeer.limits.{}){}", description, max_value,
                                 setting_key,
                                 actual_value ? fmt::format(": got {}", *actual_value) : "")) {}

void validate_limits(const InputLimits& limits, const Instance& instance) {
  validate_name_length(limits, instance.app);
  validate_name_length(limits, instance.id);
  validate_vips(limits, instance.vip);
  validate_vips(limits, instance.secure_vip);
  std::size_t total_bytes = 0;
  for (const TextField& field : kTextFields) total_bytes += (instance.*field.member).size();
  for (const Metadata* metadata : {&instance.amazon_metadata, &instance.metadata}) {
    for (const auto& [key, value] : *metadata) {
      validate_name_length(limits, key);
      total_bytes += key.size() + value.size();
    }
  }
  if (total_bytes > limits.max_instance_bytes) {
    throw LimitExceeded("instance size in bytes", limits.max_instance_bytes, "instance-bytes",
                        total_bytes);
  }
}

}  // namespace eurekapeer::protocol
