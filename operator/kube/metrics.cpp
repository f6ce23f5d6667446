#include "operator/kube/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "registry/base/process.h"

namespace eurekapeer::kube::metrics {
namespace {

prometheus::Registry registry;

template <class Builder>
auto& register_family(Builder builder, const std::string& name, const char* help) {
  return builder.Name(name).Help(help).Register(registry);
}

auto& request_counters =
    register_family(prometheus::BuildCounter(), "eureka_operator_api_requests_total",
                    "Kubernetes API requests. Code 0 means no response.");
auto& reconcile_counters =
    register_family(prometheus::BuildCounter(), "eureka_operator_reconciles_total",
                    "Reconcile passes, by kind and result.");
auto& reconcile_seconds =
    register_family(prometheus::BuildCounter(), "eureka_operator_reconcile_seconds_total",
                    "Total duration of reconcile passes, in seconds.");
auto& leader_gauge = register_family(prometheus::BuildGauge(), "eureka_operator_leader",
                                     "1 if this replica is the leader, otherwise 0.")
                         .Add({});
auto& state_error_counter =
    register_family(prometheus::BuildCounter(), "eureka_operator_state_errors_total",
                    "Failures to store a mesh's complete state in its ConfigMap.")
        .Add({});
auto& memory_gauge =
    register_family(prometheus::BuildGauge(), "process_resident_memory_bytes", "Resident memory.")
        .Add({});

}  // namespace

void count_request(const std::string& method, int status) {
  request_counters.Add({{"method", method}, {"code", std::to_string(status)}}).Increment();
}

void count_reconcile(std::string_view kind, bool is_success, double seconds) {
  reconcile_counters.Add({{"kind", std::string(kind)}, {"result", is_success ? "ok" : "error"}})
      .Increment();
  reconcile_seconds.Add({{"kind", std::string(kind)}}).Increment(seconds);
}

void count_state_error() {
  state_error_counter.Increment();
}

void set_leader(bool is_leader) {
  leader_gauge.Set(is_leader ? 1 : 0);
}

std::string render_metrics() {
  memory_gauge.Set(static_cast<double>(base::get_resident_bytes()));
  return prometheus::TextSerializer().Serialize(registry.Collect());
}

}  // namespace eurekapeer::kube::metrics
