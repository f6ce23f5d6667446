#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <span>

#include "registry/base/rcu_value.h"
#include "registry/http/admin/callers.h"
#include "registry/http/admin/metrics.h"
#include "registry/http/context.h"
#include "registry/http/eureka/rate_limiter.h"

namespace eurekapeer::http {

// Routes each request to its handler if the caller has the required permission. Thread-safe.
class Router {
 public:
  // `self` describes this server on the stock status route.
  Router(node::Node& node, node::CallerTable& callers, node::AuditLog& audit_log,
         SettingsPtr settings, core::Clock clock, protocol::Instance self = {},
         QueryPeersCallback query_peers = {});

  net::Response handle_request(const net::Request& request);

  // Applies `settings` to subsequent requests.
  void set_settings(SettingsPtr settings) { settings_.set_value(std::move(settings)); }
  [[nodiscard]] SettingsPtr get_settings() const { return settings_.get(); }
  [[nodiscard]] Metrics& get_metrics() { return metrics_; }
  // `port` serves only the actuator endpoints.
  void set_management_port(std::uint16_t port) { management_port_ = port; }

  // Makes the readiness probe fail.
  void begin_shutdown() { is_stopping_ = true; }

 private:
  struct Route;

  static std::span<const Route> get_eureka_routes();
  static std::span<const Route> get_extension_routes();
  static std::span<const Route> get_actuator_routes();

  // Returns nullopt if no route matches `path`.
  std::optional<net::Response> dispatch_request(std::span<const Route> routes,
                                                std::string_view path, RequestContext& context);
  std::optional<net::Response> dispatch_on_main_port(RequestContext& context);
  net::Response handle_options_request();
  net::Response serve_route(const Route& route, RequestContext& context);
  net::Response serve_list(const RequestContext& context, cache::ListScope scope);
  bool is_ready();

  node::Node& node_;
  node::CallerTable& callers_;
  node::AuditLog& audit_log_;
  const core::Clock clock_;
  const std::string context_path_;
  RateLimiter limiter_;
  const protocol::Instance self_;
  const QueryPeersCallback query_peers_;
  base::RcuValue<settings::Settings> settings_;
  Metrics metrics_;
  // The constructor populates `reply_counts_`.
  std::unordered_map<const Route*, ReplyCounts*> reply_counts_;
  std::atomic<bool> is_stopping_ = false;
  std::atomic<int> management_port_ = -1;
};

}  // namespace eurekapeer::http
