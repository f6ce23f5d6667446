#pragma once

#include <cstdint>
#include <map>
#include <ranges>
#include <string_view>
#include <vector>

namespace eurekapeer::protocol {

enum class EventType : std::uint8_t {
  registered,
  changed,
  cancelled,
  evicted,
  self_preservation_on,
  self_preservation_off,
  peer_lost,
  peer_recovered,
};

// The event names used by the event stream, webhooks and their filters.
inline const std::map<EventType, std::string_view> kEventNames{
    {EventType::registered, "registered"},
    {EventType::changed, "changed"},
    {EventType::cancelled, "cancelled"},
    {EventType::evicted, "evicted"},
    {EventType::self_preservation_on, "self-preservation-on"},
    {EventType::self_preservation_off, "self-preservation-off"},
    {EventType::peer_lost, "peer-lost"},
    {EventType::peer_recovered, "peer-back"},
};

inline std::vector<std::string_view> get_event_names() {
  return kEventNames | std::views::values | std::ranges::to<std::vector>();
}

}  // namespace eurekapeer::protocol
