#include "registry/http/admin/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <cassert>

#include "registry/base/process.h"

namespace eurekapeer::http {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;
using protocol::NodeStatus;

// Collects the metric values for one scrape. Only `ReplyCounts` is updated per request.
class MetricCollector {
 public:
  // A `name` that ends in _total is a counter. Values with the same `name` must be added
  // consecutively.
  template <class Number>
  void add_metric(const std::string& name, const char* help, Number value, Labels labels = {}) {
    const bool is_counter = name.ends_with("_total");
    if (families_.empty() || families_.back().name != name) {
      assert(!std::ranges::contains(families_, name, &prometheus::MetricFamily::name));
      families_.push_back(
          {name, help,
           is_counter ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge});
    }
    prometheus::ClientMetric& metric = families_.back().metric.emplace_back();
    metric.label = std::move(labels);
    (is_counter ? metric.counter.value : metric.gauge.value) = static_cast<double>(value);
  }

  [[nodiscard]] std::string serialize_metrics() const {
    return prometheus::TextSerializer().Serialize(families_);
  }

 private:
  std::vector<prometheus::MetricFamily> families_;
};

double to_seconds(core::Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

void add_registry_metrics(MetricCollector& collector, const NodeStatus& status) {
  for (const std::string_view name : protocol::kStatusNames) {
    collector.add_metric("eureka_instances", "Listed instances, by status.",
                         status.status_counts.get_count(*protocol::parse_status(name)),
                         {{"status", std::string(name)}});
  }
  collector.add_metric("eureka_apps", "Apps with at least one instance.", status.app_count);
  collector.add_metric("eureka_ready", "1 once the initial copy from a peer is complete.",
                       status.is_ready);
  collector.add_metric("eureka_restart_wait", "1 while lists are withheld after a restart.",
                       status.is_ready && !status.is_serving_lists());
  collector.add_metric("eureka_self_preservation", "1 while self-preservation suspends eviction.",
                       status.is_self_preservation_active);
  collector.add_metric("eureka_leases_late", "Leases that count towards self-preservation.",
                       status.late_lease_count);
  collector.add_metric("eureka_heartbeats_total",
                       "Lease renewals, including replicated ones and excluding those of bridges.",
                       status.heartbeat_count);
  collector.add_metric("eureka_heartbeats_expected",
                       "Expected lease renewals per second, excluding those of bridges.",
                       status.expected_heartbeat_rate);
}

void add_app_metrics(MetricCollector& collector,
                     const std::map<std::string, protocol::StatusCounts>& apps,
                     const NodeStatus& status) {
  std::size_t listed_app_count = 0;
  for (const auto& [app, counts] : apps) {
    listed_app_count += counts.get_total() > 0 ? 1 : 0;
    for (const std::string_view name : protocol::kStatusNames) {
      const std::size_t count = counts.get_count(*protocol::parse_status(name));
      if (count == 0 && name != "UP") continue;
      collector.add_metric("eureka_app_instances",
                           "Instances by app and status. A zero count is reported only for UP.",
                           count, {{"app", app}, {"status", std::string(name)}});
    }
  }
  collector.add_metric("eureka_apps_without_metrics",
                       "Apps omitted from eureka_app_instances by eurekapeer.limits.metric-apps.",
                       status.app_count - std::min(listed_app_count, status.app_count));
}

void add_event_metrics(MetricCollector& collector,
                       std::map<protocol::EventType, std::uint64_t> counts) {
  for (const auto& [type, name] : protocol::kEventNames) {
    collector.add_metric("eureka_events_total", "Events published to the event stream, by type.",
                         counts[type], {{"type", std::string(name)}});
  }
}

void add_login_metrics(MetricCollector& collector,
                       const std::map<std::string, node::LoginCounts>& logins) {
  const auto add_login_metric = [&](const char* name, const char* help, auto count_field) {
    for (const auto& [login, counts] : logins) {
      collector.add_metric(name, help, counts.*count_field, {{"login", login}});
    }
  };
  using Counts = node::LoginCounts;
  add_login_metric("eureka_callers", "Caller addresses with a request in the last five minutes.",
                   &Counts::caller_count);
  add_login_metric("eureka_callers_plain_http", "Callers that send requests without TLS.",
                   &Counts::plain_http_count);
  add_login_metric("eureka_callers_previous_password",
                   "Callers that authenticate with the previous password.",
                   &Counts::previous_password_count);
  add_login_metric(
      "eureka_logins_refused_total",
      "Requests with an invalid password. The login label is empty for an unknown user.",
      &Counts::login_failure_count);
}

void add_peer_metrics(MetricCollector& collector, const NodeStatus& status) {
  std::array<int, 2> counts_by_reachability{};
  NodeStatus::Duration max_lag{};
  NodeStatus::Duration max_agreement_age{};
  NodeStatus::Duration max_clock_skew{};
  for (const protocol::PeerStatus& peer : status.peers) {
    if (!peer.is_distinct()) continue;
    ++counts_by_reachability.at(peer.is_reachable ? 1 : 0);
    max_lag = std::max(max_lag, peer.lag);
    if (peer.kind == protocol::PeerKind::native) {
      max_agreement_age = std::max(max_agreement_age, peer.last_agreement_age.value_or(peer.age));
    }
    if (peer.clock_skew) max_clock_skew = std::max(max_clock_skew, abs(*peer.clock_skew));
  }
  collector.add_metric("eureka_peers", "Peers, by reachability.", counts_by_reachability[1],
                       {{"state", "reachable"}});
  collector.add_metric("eureka_peers", "", counts_by_reachability[0], {{"state", "unreachable"}});
  collector.add_metric("eureka_peer_lag_seconds",
                       "Age of the oldest write that is not yet replicated to every peer.",
                       to_seconds(max_lag));
  collector.add_metric("eureka_peer_agreement_age_seconds",
                       "Maximum time since a peer's list was last equal to the local list.",
                       to_seconds(max_agreement_age));
  collector.add_metric("eureka_peer_clock_skew_seconds",
                       "Maximum absolute offset of a peer's wall clock from the local clock.",
                       to_seconds(max_clock_skew));
}

void add_link_metrics(MetricCollector& collector, const NodeStatus& status) {
  for (const protocol::LinkStatus& link : status.links) {
    collector.add_metric("eureka_link_up", "1 if the last fetch from a link or region succeeded.",
                         !link.error, {{"link", link.name}});
  }
  for (const protocol::LinkStatus& link : status.links) {
    collector.add_metric("eureka_link_instances", "Instances imported from a link or region.",
                         link.instance_count, {{"link", link.name}});
  }
}

}  // namespace

net::Response Metrics::render_metrics(node::Node& node, const node::CallerTable& callers) const {
  MetricCollector collector;
  const NodeStatus status = node.get_status();
  add_registry_metrics(collector, status);
  add_app_metrics(collector, node.get_app_counts(), status);
  add_event_metrics(collector, node.get_event_counts());
  collector.add_metric("eureka_webhook_events_dropped_total",
                       "Events dropped without delivery to a webhook.",
                       dropped_event_count_.load());
  collector.add_metric("eureka_state_errors_total", "Failures to read or write the state file.",
                       state_error_count_.load());
  collector.add_metric(
      "eureka_durability_error",
      "1 while the state directory cannot be written, or an admin write is not durable.",
      status.durability_error.has_value());
  add_peer_metrics(collector, status);
  add_link_metrics(collector, status);
  add_login_metrics(collector, callers.get_login_counts());
  for (const auto& [route, counts] : reply_counts_by_route_) {
    for (std::size_t status_class_index = 0; status_class_index < counts.size();
         ++status_class_index) {
      const std::uint64_t count = counts.at(status_class_index);
      if (count == 0) continue;
      collector.add_metric(
          "eureka_http_requests_total", "HTTP requests, by route and status class.", count,
          {{"route", route}, {"code", std::to_string(status_class_index + 2) + "xx"}});
    }
  }
  if (const auto certificate = certificate_validity_.get()) {
    using std::chrono::system_clock;
    collector.add_metric("eureka_tls_certificate_start_timestamp_seconds",
                         "Start of the server certificate's validity, in Unix time.",
                         system_clock::to_time_t(certificate->not_before));
    collector.add_metric("eureka_tls_certificate_expiry_timestamp_seconds",
                         "Expiry of the server certificate, in Unix time.",
                         system_clock::to_time_t(certificate->not_after));
  }
  collector.add_metric("process_resident_memory_bytes", "Resident memory size in bytes.",
                       base::get_resident_bytes());
  return {200, "text/plain; version=0.0.4", collector.serialize_metrics()};
}

}  // namespace eurekapeer::http
