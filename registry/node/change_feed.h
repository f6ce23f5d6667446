#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "registry/core/record.h"
#include "registry/core/store.h"
#include "registry/node/differences.h"
#include "registry/protocol/event_names.h"
#include "registry/protocol/view_filter.h"

namespace eurekapeer::node {

struct Event {
  using Type = protocol::EventType;

  Type type;
  core::ClockTime time;
  std::string detail;  // `detail` is set only if `is_instance_event()` is false.
  // `app`, `id`, `address` and `status` are set only for an instance event.
  std::string app;
  std::string id;
  std::string address;
  protocol::Status status{};
  protocol::NetworkScope network{};
  // `login`, `source_address` and `reason` are the change's author, origin and reason.
  std::string login;
  std::string source_address;
  std::string reason;
  std::vector<Difference> changes;
  std::uint64_t number = 0;

  [[nodiscard]] bool is_instance_event() const { return !id.empty(); }
  [[nodiscard]] bool is_removal() const { return type == Type::cancelled || type == Type::evicted; }
  // Returns the event without the fields hidden from `view_filter`, or `std::nullopt` if the whole
  // event is hidden.
  [[nodiscard]] std::optional<Event> redact_fields_for_view(
      const protocol::ViewFilter& view_filter) const;
  [[nodiscard]] std::string_view get_type_name() const;
  // Returns the changes, author and reason as text, or an empty string if there are none.
  [[nodiscard]] std::string format_details() const;
  [[nodiscard]] std::string format_summary() const;
  [[nodiscard]] std::string encode_json() const;
};

struct EventFilter {
  std::vector<std::string> types;  // An empty `types` or `apps` matches all.
  std::vector<std::string> apps;

  [[nodiscard]] bool matches_event(const Event& event) const;
};

// The change feed, which consumers read through Node::get_changes_after().
//
// Stores the most recent events, numbered from 1. Each reader tracks its own position, so readers
// cannot block each other; a lagging reader misses the oldest events. Not thread-safe.
class EventLog {
 public:
  // Stores at most `capacity` events, and at most `kMaxAverageEventBytes` per event on average.
  explicit EventLog(std::size_t capacity) : capacity_(capacity) {}

  void add_event(Event::Type event_type, core::ClockTime event_time,
                 const core::Store::RecordUpdate& publication);
  void add_event(Event::Type event_type, core::ClockTime event_time, std::string_view detail);

  // Returns at most `max_count` events whose number is above `after_number`.
  [[nodiscard]] std::vector<Event> get_events_after(std::uint64_t after_number,
                                                    std::size_t max_count) const;

  [[nodiscard]] std::uint64_t get_last_number() const { return last_number_; }
  [[nodiscard]] std::uint64_t get_discarded_count() const { return discarded_count_; }
  [[nodiscard]] const std::map<Event::Type, std::uint64_t>& get_counts() const { return counts_; }

 private:
  // Events in packed form, which needs a third of the memory.
  struct Block {
    std::uint64_t first_number = 0;
    std::string bytes;
  };

  std::string& begin_event(Event::Type event_type, core::ClockTime event_time,
                           std::string_view detail);
  void end_event();

  std::size_t capacity_;
  std::deque<Block> blocks_;
  std::size_t total_bytes_ = 0;
  std::uint64_t last_number_ = 0;
  std::uint64_t discarded_count_ = 0;
  std::map<Event::Type, std::uint64_t> counts_;
};

}  // namespace eurekapeer::node
