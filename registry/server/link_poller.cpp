#include "registry/server/link_poller.h"

#include "registry/base/log.h"
#include "registry/base/text.h"

namespace eurekapeer::server {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr auto kLinkPollInterval = 220ms;
// A stock server's delta repeats three minutes of changes, and is cached for longer than
// kIntervalWithoutCursor.
constexpr auto kIntervalWithoutCursor = 3s;
constexpr auto kIntervalAfterFailure = 1s;
// `total_timeout` is kReplyDeadlineMultiplier times `timeout`, since a slow but continuous reply
// never triggers the idle timeout.
constexpr int kReplyDeadlineMultiplier = 6;
constexpr auto kStopReportTimeout = 500ms;

}  // namespace

LinkPoller::PollConfig::PollConfig(const std::string& link_name,
                                   const settings::LoadedSettings& loaded_settings)
    : link(loaded_settings.settings.links.at(link_name)),
      tls(link.is_region ? loaded_settings.client_keys
                         : net::TlsConfig{.ca_certificates = link.ca_certificates}),
      timeout(loaded_settings.settings.peers.timeout),
      interval(link.is_region ? loaded_settings.settings.regions.fetch_interval
                              : kLinkPollInterval),
      should_use_deltas(!link.is_region || !loaded_settings.settings.regions.is_delta_disabled),
      limits(loaded_settings.settings.limits.input) {}

LinkPoller::LinkPoller(node::Node& node, std::string link_name,
                       const settings::LoadedSettings& loaded_settings, node::LinkProgress progress)
    : node_(node),
      link_name_(std::move(link_name)),
      desired_config_(link_name_, loaded_settings),
      active_config_(desired_config_),
      mirror_([this](const protocol::Instance& instance) { import_instance(instance); }),
      progress_(std::move(progress)),
      poller_(std::in_place, [this] { return poll_registry(); }) {}

LinkPoller::~LinkPoller() {
  stop_source_.request_stop();
  poller_.reset();
  if (mirror_.has_cursor() && !last_error_) report_stop();
}

// Reports a retention of zero. If the request fails, drains on the linked registry assume the full
// `retention_duration`.
void LinkPoller::report_stop() {
  const net::HttpClient::Options options{
      .timeout = kStopReportTimeout,
      .max_reply_bytes = 65536,
      .tls = active_config_.tls,
      .headers = {protocol::kServerIdentityHeader,
                  {protocol::kCallersHeader, encode_link_header(progress_.build_report({}))}},
      .total_timeout = kStopReportTimeout};
  // The request names the nonexistent app "-" to minimize the reply size.
  std::ignore = client::Connection(active_config_.link.urls, options).fetch_application("-");
}

void LinkPoller::apply_settings(const settings::LoadedSettings& loaded_settings) {
  const std::scoped_lock lock(mutex_);
  desired_config_ = PollConfig(link_name_, loaded_settings);
}

void LinkPoller::apply_config(PollConfig requested_config) {
  if (connection_ && requested_config == active_config_) return;
  const PollConfig previous_config = std::exchange(active_config_, std::move(requested_config));
  const settings::Link& link = active_config_.link;
  connection_.emplace(link.urls,
                      net::HttpClient::Options{
                          .timeout = active_config_.timeout,
                          .max_reply_bytes = link.is_region ? link.max_bytes : 2 * link.max_bytes,
                          .tls = active_config_.tls,
                          .headers = {protocol::kServerIdentityHeader},
                          .total_timeout = kReplyDeadlineMultiplier * active_config_.timeout},
                      stop_source_.get_token());
  connection_->set_request_hook([this](net::ClientRequest& request) {
    const auto retention =
        std::chrono::ceil<std::chrono::milliseconds>(std::max<settings::Duration>(
            active_config_.link.retention_duration, active_config_.interval));
    request.headers[protocol::kCallersHeader] =
        encode_link_header(progress_.build_report(retention));
  });
  mirror_.set_max_bytes(link.max_bytes);
  if (previous_config.link.apps == link.apps) return;
  for (protocol::Instance& instance : mirror_.get_instances()) import_instance(std::move(instance));
}

std::chrono::nanoseconds LinkPoller::poll_registry() {
  std::unique_lock lock(mutex_);
  PollConfig requested_config = desired_config_;
  lock.unlock();
  // A delta from the new server cannot be applied to the previous server's list.
  const bool is_same_server = requested_config.link.urls == active_config_.link.urls;
  apply_config(std::move(requested_config));

  const auto start_time = steady_clock::now();
  progress_.begin_fetch();
  const std::optional<std::string> error = get_error_message(
      mirror_.refresh(*connection_, active_config_.should_use_deltas && is_same_server));
  if (stop_source_.stop_requested()) return 0s;
  progress_.finish_fetch(!error);
  if (!error) last_fetch_time_ = start_time;
  if (error && start_time - last_fetch_time_ > active_config_.link.retention_duration)
    mirror_.clear();
  node_.record_link_fetch(link_name_, error);

  const char* link_kind = active_config_.link.is_region ? "region" : "link";
  if (std::exchange(last_error_, error) != error) {
    error ? base::log_warning("cannot fetch {} {}: {}", link_kind, link_name_, *error)
          : base::log_info("fetch of {} {} succeeded", link_kind, link_name_);
  }
  if (active_config_.link.is_region) return active_config_.interval;
  if (error) return kIntervalAfterFailure;
  return mirror_.has_cursor() ? active_config_.interval : kIntervalWithoutCursor;
}

void LinkPoller::import_instance(protocol::Instance instance) {
  // Delete an instance that filter_instance() rejects, since an earlier version may have been
  // imported.
  if (!filter_instance(instance)) instance.server_fields.action = protocol::Action::deleted;
  node_.put_linked_instance(link_name_, std::move(instance));
}

bool LinkPoller::filter_instance(protocol::Instance& instance) try {
  const auto is_app_allowed = [this](std::string_view app_name) {
    return protocol::matches_any_app_pattern(active_config_.link.apps, app_name);
  };
  if (!is_app_allowed(instance.app) || instance.metadata.contains(protocol::kLinkKey)) return false;
  validate_limits(active_config_.limits, instance);
  // Spring callers resolve an app by its VIP, so a link may import only VIPs that match
  // `link.apps`.
  for (std::string* vips : {&instance.vip, &instance.secure_vip}) {
    auto vip_names = text::split_nonempty(*vips, ',');
    if (!active_config_.link.is_region) std::erase_if(vip_names, std::not_fn(is_app_allowed));
    *vips = fmt::to_string(fmt::join(vip_names, ","));
  }
  return true;
} catch (const protocol::MalformedInput& error) {
  if (!std::exchange(has_warned_, true)) {
    base::log_warning("link {}: skipping invalid instances, such as {}: {}", link_name_,
                      text::quote_text(instance.id), error.what());
  }
  return false;
}

}  // namespace eurekapeer::server
