#include "registry/cache/vip_keys.h"

#include <ranges>

#include "registry/base/text.h"

namespace eurekapeer::cache {
namespace {

// Splits `vips` at commas without trimming spaces, like Netflix's client.
auto split_vips(std::string_view vips) {
  return vips | std::views::split(',') |
         std::views::transform([](const auto& vip) { return std::string_view(vip); }) |
         std::views::filter([](std::string_view vip) { return !vip.empty(); });
}

}  // namespace

std::set<VipKey> get_vip_keys(const protocol::PackedInstance& instance) {
  const auto header_fields = instance.get_header_fields();
  std::set<VipKey> keys;
  for (const bool is_secure : {false, true}) {
    for (const auto vip : split_vips(is_secure ? header_fields.secure_vip : header_fields.vip))
      keys.insert({is_secure, text::to_upper(vip)});
  }
  return keys;
}

protocol::PackedInstance remove_vips(const protocol::PackedInstance& instance,
                                     const std::function<bool(const VipKey&)>& should_remove) {
  protocol::Instance edited_instance = instance.to_instance();
  for (const bool is_secure : {false, true}) {
    std::string& vips = is_secure ? edited_instance.secure_vip : edited_instance.vip;
    std::string remaining_vips;
    for (const auto vip : split_vips(vips)) {
      if (!should_remove({is_secure, text::to_upper(vip)}))
        remaining_vips.append(remaining_vips.empty() ? "" : ",").append(vip);
    }
    vips = std::move(remaining_vips);
  }
  return protocol::PackedInstance(edited_instance);
}

}  // namespace eurekapeer::cache
