#include "registry/http/admin/event_stream.h"

#include <fmt/format.h>

#include <algorithm>

#include "registry/base/text.h"

namespace eurekapeer::http {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kEventBatchSize = 500;
constexpr std::size_t kMaxFilterItemCount = 100;

// An idle stream sends its event id after `kKeepAliveInterval`, which prevents proxy idle timeouts
// and detects a disconnected client. The connection polls every `kMaxStreamPollInterval` (5 s), so
// the effective interval is 15 s.
constexpr auto kKeepAliveInterval = 14s;

std::vector<std::string> parse_list_parameter(const RequestContext& context,
                                              std::string_view name) {
  const auto items = text::split_nonempty(context.find_parameter(name).value_or(""), ',');
  if (items.size() > kMaxFilterItemCount)
    throw protocol::MalformedInput(fmt::format("parameter '{}' has {} items; the maximum is {}",
                                               name, items.size(), kMaxFilterItemCount));
  return {items.begin(), items.end()};
}

using ViewFilterProvider = std::function<protocol::ViewFilter()>;

// One subscriber's position in the change feed. `revision_` is specific to a server, so an event id
// includes `server_id_`.
class EventSubscription {
 public:
  EventSubscription(node::Node& node, node::EventFilter filter, ViewFilterProvider get_view_filter,
                    std::string_view last_id, const std::function<void()>& on_wake)
      : node_(node),
        filter_(std::move(filter)),
        get_view_filter_(std::move(get_view_filter)),
        server_id_(fmt::format("{:x}", node.get_status().id)),
        revision_(node.get_revision()),
        on_wake_(on_wake),
        waiter_(node.get_change_notifier(), on_wake) {
    const auto [server_id, revision_text] = text::split_once(last_id, '-');
    const auto resume_revision = text::to_number<std::uint64_t>(revision_text);
    const bool is_resumable =
        server_id == server_id_ && resume_revision && *resume_revision <= revision_;
    if (is_resumable) revision_ = *resume_revision;
    has_gap_ = !is_resumable && !last_id.empty();
  }

  std::string read_next_chunk() {
    waiter_.arm_callback();
    const node::ChangePage changes = node_.get_changes_after(revision_, kEventBatchSize);
    revision_ += changes.missed_count;
    std::string chunk;
    if (std::exchange(has_gap_, false) || changes.missed_count > 0)
      chunk += format_frame("gap", R"({"type":"gap"})");
    const protocol::ViewFilter view_filter = get_view_filter_();
    for (const node::Event& event : changes.events) {
      revision_ = event.number;
      const auto visible_event =
          filter_.matches_event(event) ? event.redact_fields_for_view(view_filter) : std::nullopt;
      if (visible_event)
        chunk += format_frame(visible_event->get_type_name(), visible_event->encode_json());
    }
    if (changes.events.size() == kEventBatchSize) on_wake_();
    if (chunk.empty() && changes.now >= next_keep_alive_time_)
      chunk = fmt::format("id: {}-{}\n\n", server_id_, revision_);
    if (!chunk.empty()) next_keep_alive_time_ = changes.now + kKeepAliveInterval;
    return chunk;
  }

 private:
  [[nodiscard]] std::string format_frame(std::string_view type, std::string_view data) const {
    return fmt::format("id: {}-{}\nevent: {}\ndata: {}\n\n", server_id_, revision_, type, data);
  }

  node::Node& node_;
  node::EventFilter filter_;
  ViewFilterProvider get_view_filter_;
  std::string server_id_;
  std::uint64_t revision_;
  std::function<void()> on_wake_;
  base::Notifier::Waiter waiter_;
  bool has_gap_ = false;
  core::Instant next_keep_alive_time_ = core::Instant::min();
};

}  // namespace

net::Response get_events(const RequestContext& context, std::function<SettingsPtr()> get_settings) {
  const node::EventFilter filter{parse_list_parameter(context, "types"),
                                 parse_list_parameter(context, "apps")};
  for (const std::string& type : filter.types) {
    if (std::ranges::contains(protocol::get_event_names(), type)) continue;
    throw protocol::MalformedInput(fmt::format("parameter 'types' must contain only {}, not {}",
                                               fmt::join(protocol::get_event_names(), ", "),
                                               text::quote_text(type)));
  }
  const ViewFilterProvider get_view_filter = [get_settings = std::move(get_settings),
                                              login = std::string(context.caller.get_name())] {
    if (login.empty()) return node::kInsideNetworkFilter;
    const SettingsPtr settings = get_settings();
    const auto user_iterator = settings->auth.users.find(login);
    return user_iterator != settings->auth.users.end()
               ? user_iterator->second.view_filter
               : protocol::ViewFilter({}, protocol::NetworkScope::outside);
  };
  const auto open_stream = [&node = context.node, filter, get_view_filter,
                            last_id = context.request.get_header("Last-Event-ID")](
                               const std::function<void()>& on_wake) {
    return std::bind_front(
        &EventSubscription::read_next_chunk,
        std::make_shared<EventSubscription>(node, filter, get_view_filter, last_id, on_wake));
  };
  return {.content_type = "text/event-stream",
          .headers = "Cache-Control: no-store\r\nX-Accel-Buffering: no\r\n",
          .open_stream = open_stream};
}

}  // namespace eurekapeer::http
