#pragma once

#include <string>
#include <string_view>

// The operator's Prometheus metrics. No label contains an object name, so cardinality is bounded.
namespace eurekapeer::kube::metrics {

void count_request(const std::string& method, int status);
void count_reconcile(std::string_view kind, bool is_success, double seconds);
void count_state_error();
void set_leader(bool is_leader);

std::string render_metrics();

}  // namespace eurekapeer::kube::metrics
