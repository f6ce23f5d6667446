#include "registry/node/change_feed.h"

#include <fmt/format.h>

#include <algorithm>

#include "registry/base/time_format.h"
#include "registry/protocol/json_fields.h"

namespace eurekapeer::node {
namespace {

constexpr std::size_t kBlockBytes = 4096;
constexpr std::size_t kTypicalEventBytes = 256;
constexpr std::size_t kMaxAverageEventBytes = 1024;

Event read_event(protocol::ByteReader& reader) {
  const auto read_number = [&] { return static_cast<std::int64_t>(reader.read_number()); };
  const auto read_text = [&] { return std::string(reader.read_text()); };
  Event event{reader.read_number(Event::Type::peer_recovered),
              {core::Instant(core::Duration(read_number())), read_number()},
              read_text()};
  if (!event.detail.empty()) return event;
  for (std::string* field : {&event.app, &event.id, &event.address, &event.login,
                             &event.source_address, &event.reason}) {
    *field = read_text();
  }
  event.status = reader.read_number(protocol::Status::up);
  event.network = reader.read_number(protocol::NetworkScope::any);
  for (auto remaining_count = reader.read_number(); remaining_count > 0; --remaining_count)
    event.changes.push_back({read_text(), read_text(), read_text()});
  return event;
}

}  // namespace

std::optional<Event> Event::redact_fields_for_view(const protocol::ViewFilter& view_filter) const {
  if (!view_filter.is_restricted()) return *this;
  if (!is_instance_event() || !view_filter.can_read_app(app) ||
      !is_network_reachable(view_filter.get_network(), network))
    return std::nullopt;
  // The redacted fields could disclose a pod's address or another team's login.
  Event redacted_event = *this;
  redacted_event.login = redacted_event.source_address = "";
  std::erase_if(redacted_event.changes,
                [](const Difference& change) { return change.field != "status"; });
  return redacted_event;
}

std::string_view Event::get_type_name() const {
  return protocol::kEventNames.at(type);
}

std::string Event::format_details() const {
  std::vector<std::string> parts;
  parts.reserve(changes.size() + 2);
  for (const Difference& change : changes) {
    parts.push_back(
        fmt::format("{} {:?} to {:?}", change.field, change.old_value, change.new_value));
  }
  // The author is omitted for an anonymous request from the instance's own address.
  if (!login.empty() || (!source_address.empty() && source_address != address)) {
    parts.push_back(fmt::format("by {} from {}", login.empty() ? "an anonymous caller" : login,
                                source_address));
  }
  if (!reason.empty()) parts.push_back(fmt::format("{:?}", reason));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string Event::format_summary() const {
  if (!is_instance_event()) return detail;
  std::string summary = fmt::format("{} {} {}", app, id, get_type_name());
  if (!is_removal()) summary += fmt::format(": {}", to_string(status));
  const std::string details = format_details();
  return details.empty() ? summary : fmt::format("{} ({})", summary, details);
}

std::string Event::encode_json() const {
  nlohmann::ordered_json json{{"type", get_type_name()},
                              {"time", base::format_rfc3339(time.wall, 3)}};
  if (is_instance_event()) {
    json.update({{"app", app}, {"id", id}, {"address", address}, {"status", to_string(status)}});
  }
  for (const auto& [field, old_value, new_value] : changes) {
    json["changes"].push_back({{"field", field}, {"from", old_value}, {"to", new_value}});
  }
  if (!source_address.empty()) json.update({{"login", login}, {"from", source_address}});
  if (!reason.empty()) json["reason"] = reason;
  json["text"] = format_summary();
  return protocol::serialize_json(json);
}

bool EventFilter::matches_event(const Event& event) const {
  if (!types.empty() && !std::ranges::contains(types, event.get_type_name())) return false;
  return apps.empty() || !event.is_instance_event() ||
         protocol::matches_any_app_pattern(apps, event.app);
}

void EventLog::add_event(Event::Type event_type, core::ClockTime event_time,
                         const core::Store::RecordUpdate& publication) {
  const core::Record& record = *publication.record;
  static const core::Principal empty_principal;
  const core::Principal& sender =
      event_type == Event::Type::evicted ? empty_principal : record.principal;
  const core::Principal& author =
      publication.attribution != nullptr ? publication.attribution->principal : sender;
  const std::string_view reason =
      publication.attribution != nullptr ? publication.attribution->reason : std::string_view();
  const auto [app, id] = record.instance.get_key();
  const std::string_view address = record.instance.get_header_fields().ip;
  const std::string_view source_address =
      author.get_address().empty() && !author.address_and_user.empty() ? address
                                                                       : author.get_address();
  protocol::ByteWriter writer(begin_event(event_type, event_time, {}));
  for (const std::string_view field_text :
       {app, id, address, author.get_user(), source_address, reason})
    writer.write_text(field_text);
  writer.write_number(record.server_fields.status);
  writer.write_number(get_instance_network(record.instance));
  const auto changes = event_type == Event::Type::changed
                           ? compute_differences(*publication.previous_record, record)
                           : std::vector<Difference>();
  writer.write_number(changes.size());
  for (const Difference& change : changes) {
    for (const std::string* field_text : {&change.field, &change.old_value, &change.new_value})
      writer.write_text(*field_text);
  }
  end_event();
}

void EventLog::add_event(Event::Type event_type, core::ClockTime event_time,
                         std::string_view detail) {
  begin_event(event_type, event_time, detail);
  end_event();
}

// Writes the event's header. Returns the block buffer to append the remaining fields to.
std::string& EventLog::begin_event(Event::Type event_type, core::ClockTime event_time,
                                   std::string_view detail) {
  ++last_number_;
  ++counts_[event_type];
  if (blocks_.empty() || blocks_.back().bytes.size() > kBlockBytes - kTypicalEventBytes) {
    blocks_.emplace_back(Block{last_number_}).bytes.reserve(kBlockBytes);
  }
  std::string& bytes = blocks_.back().bytes;
  total_bytes_ -= bytes.size();
  protocol::ByteWriter writer(bytes);
  writer.write_number(event_type);
  writer.write_number(event_time.steady.time_since_epoch().count());
  writer.write_number(event_time.wall);
  writer.write_text(detail);
  return bytes;
}

void EventLog::end_event() {
  total_bytes_ += blocks_.back().bytes.size();
  if (last_number_ > capacity_)
    discarded_count_ = std::max(discarded_count_, last_number_ - capacity_);
  while (blocks_.size() > 1 && (blocks_[1].first_number <= discarded_count_ + 1 ||
                                total_bytes_ > kBlockBytes + capacity_ * kMaxAverageEventBytes)) {
    total_bytes_ -= blocks_.front().bytes.size();
    blocks_.pop_front();
    discarded_count_ = std::max(discarded_count_, blocks_.front().first_number - 1);
  }
}

std::vector<Event> EventLog::get_events_after(std::uint64_t after_number,
                                              std::size_t max_count) const {
  after_number = std::max(after_number, discarded_count_);
  std::vector<Event> events;
  if (after_number >= last_number_) return events;
  for (auto block =
           std::ranges::upper_bound(blocks_, after_number + 1, {}, &Block::first_number) - 1;
       block != blocks_.end() && events.size() < max_count; ++block) {
    protocol::ByteReader reader(block->bytes);
    for (std::uint64_t event_number = block->first_number;
         !reader.empty() && events.size() < max_count; ++event_number) {
      Event event = read_event(reader);
      event.number = event_number;
      if (event_number > after_number) events.push_back(std::move(event));
    }
  }
  return events;
}

}  // namespace eurekapeer::node
