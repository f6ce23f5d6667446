#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <string>

#include "registry/base/rcu_value.h"
#include "registry/net/server/http.h"
#include "registry/net/tls.h"
#include "registry/node/caller_table.h"
#include "registry/node/node.h"

namespace eurekapeer::http {

// The reply counts of one route, indexed by status class from 2xx to 5xx.
using ReplyCounts = std::array<std::atomic<std::uint64_t>, 4>;

// The server's Prometheus metrics. No label contains a client-chosen name, so cardinality is
// bounded. Thread-safe once all routes have been added.
class Metrics {
 public:
  ReplyCounts& add_route(const std::string& name) { return reply_counts_by_route_[name]; }
  void count_dropped_events(std::uint64_t count) { dropped_event_count_ += count; }
  void count_state_error() { ++state_error_count_; }
  void set_certificate(std::optional<net::TlsConfig::Validity> validity) {
    certificate_validity_.set_value(validity ? std::make_shared<net::TlsConfig::Validity>(*validity)
                                             : nullptr);
  }

  [[nodiscard]] net::Response render_metrics(node::Node& node,
                                             const node::CallerTable& callers) const;

 private:
  std::map<std::string, ReplyCounts> reply_counts_by_route_;
  std::atomic<std::uint64_t> dropped_event_count_ = 0;
  std::atomic<std::uint64_t> state_error_count_ = 0;
  base::RcuValue<net::TlsConfig::Validity> certificate_validity_{nullptr};
};

}  // namespace eurekapeer::http
