// The commands that read the list of instances.

#include <fmt/format.h>

#include <map>
#include <thread>

#include "registry/base/periodic_task.h"
#include "registry/base/text.h"
#include "registry/base/time_format.h"
#include "registry/client/balancer.h"
#include "registry/client/mirror.h"
#include "registry/client/status.h"
#include "registry/eurekactl/commands.h"
#include "registry/eurekactl/selection.h"
#include "registry/protocol/json_fields.h"

namespace eurekapeer::ctl {

namespace {

using protocol::Instance;

std::vector<Instance> fetch_server_instances(const ServerGroup& servers,
                                             const std::string& app = {}) {
  client::Connection connection = servers.open_connection();
  return fetch_instances(connection, app);
}

Json port_to_json(protocol::Port port) {
  return port.is_enabled ? Json(port.number) : Json();
}

// Returns the fields that callers use, and that two registries must therefore agree on.
Json to_summary_json(const Instance& instance) {
  return {{"app", instance.app},
          {"id", instance.id},
          {"status", to_string(instance.server_fields.status)},
          {"host", instance.host_name},
          {"ip", instance.ip},
          {"port", port_to_json(instance.port)},
          {"securePort", port_to_json(instance.secure_port)},
          {"vip", instance.vip},
          {"secureVip", instance.secure_vip},
          {"zone", client::get_zone(instance)},
          {"metadata", instance.metadata}};
}

Json timestamp_to_json(protocol::Timestamp timestamp) {
  if (timestamp == 0) return {};
  return base::format_rfc3339(timestamp);
}

// Leaves `fields` unchanged for a stock server, which does not record the author of an override.
void add_override_attribution(const client::CallResult<std::string>& response, Json& fields) {
  const Json override = Json::parse(response.value_or(""), nullptr, false);
  if (!override.is_object()) return;
  fields["overrideLogin"] = override.value("login", "");
  fields["overrideFrom"] = override.value("from", "");
  fields["overrideTime"] =
      timestamp_to_json(protocol::get_integer_field(override, "time").value_or(0));
  fields["overrideReason"] = override.value("reason", "");
}

Json to_detail_json(const Instance& instance) {
  const protocol::ServerFields& server_fields = instance.server_fields;
  Json fields = to_summary_json(instance);
  fields["override"] = server_fields.overridden_status == protocol::Status::unknown
                           ? Json()
                           : Json(to_string(server_fields.overridden_status));
  fields["registered"] = timestamp_to_json(server_fields.registration_timestamp);
  fields["renewed"] = timestamp_to_json(server_fields.last_renewal_timestamp);
  fields["leaseSeconds"] = instance.lease_seconds;
  return fields;
}

// Returns the names of the differing fields, or an empty string. A null `left` or `right` denotes a
// missing instance.
std::string describe_difference(const Json& left, const Json& right) {
  if (left.is_null()) return "only right";
  if (right.is_null()) return "only left";
  std::vector<std::string> fields;
  for (const auto& [field, field_value] : left.items()) {
    if (field_value != right.at(field)) fields.push_back(field);
  }
  return fmt::to_string(fmt::join(fields, ","));
}

// Compares the flattened objects `previous_fields` and `current_fields`. Returns an empty string if
// `previous_fields` is null.
std::string describe_changes(const Json& previous_fields, const Json& current_fields) {
  if (previous_fields.is_null()) return "";
  Json merged_fields = previous_fields;
  merged_fields.update(current_fields);
  std::vector<std::string> changes;
  for (const auto& [path, unused_value] : merged_fields.items()) {
    const auto format_value = [&](const Json& fields) {
      const Json field_value = fields.value(path, Json());
      return field_value.is_string() ? field_value.get<std::string>() : field_value.dump();
    };
    if (format_value(previous_fields) != format_value(current_fields))
      changes.push_back(fmt::format("{} {} -> {}", path.substr(1), format_value(previous_fields),
                                    format_value(current_fields)));
  }
  return fmt::to_string(fmt::join(changes, ", "));
}

}  // namespace

ExitError InstanceRef::make_not_found_error() const {
  const std::string id_suffix = id.empty() ? "" : " " + text::quote_text(id);
  return {kNotFound, fmt::format("{} has no instance{}", text::quote_text(app), id_suffix)};
}

int list_apps(const ServerGroup& servers, const OutputPrinter& output) {
  std::map<std::string, protocol::StatusCounts> counts_by_app;
  require_success(servers.open_connection().fetch_applications([&](const Instance& instance) {
    counts_by_app[instance.app].increment_count(instance.server_fields.status);
  }));
  Json rows = Json::array();
  for (const auto& [app, status_counts] : counts_by_app) {
    rows.push_back({{"app", app},
                    {"instances", status_counts.get_total()},
                    {"up", status_counts.get_count(protocol::Status::up)}});
  }
  output.print_table(rows, {"app", "instances", "up"});
  return kSuccess;
}

int show_instances(const ServerGroup& servers, const InstanceRef& target,
                   const OutputPrinter& output) {
  if (!target.id.empty()) {
    client::Connection connection = servers.open_connection();
    const client::ListResponse response =
        target.require_found(connection.fetch_instance(target.app, target.id));
    if (response.applications.instances.empty()) throw target.make_not_found_error();
    Json fields = to_detail_json(response.applications.instances.front());
    if (!fields["override"].is_null())
      add_override_attribution(connection.fetch_override(target.app, target.id), fields);
    output.print_fields(fields);
    return kSuccess;
  }
  Json rows = Json::array();
  for (const Instance& instance : fetch_server_instances(servers, target.app))
    rows.push_back(to_detail_json(instance));
  if (rows.empty() && !target.app.empty()) throw target.make_not_found_error();
  output.print_table(rows, {"app", "id", "status", "host", "port", "zone"});
  return kSuccess;
}

// Events only trigger fetches, so the output is the same with a stock server and no change is
// missed.
int watch_instances(const ServerGroup& servers, const InstanceRef& target,
                    std::chrono::seconds interval, const OutputPrinter& output) {
  client::Connection connection = servers.open_connection();
  std::map<protocol::InstanceKey, Json> previous_fields;
  client::Mirror mirror([&](const Instance& instance) {
    if (!target.app.empty() && instance.app != target.app) return;
    Json event{{"time", timestamp_to_json(std::time(nullptr) * 1000)}};
    event.update(to_detail_json(instance));
    const protocol::InstanceKey key(instance.app, instance.id);
    if (instance.server_fields.action == protocol::Action::deleted) {
      event["status"] = "GONE";
      previous_fields.erase(key);
    } else {
      const Json current_fields = to_summary_json(instance).flatten();
      event["changes"] =
          describe_changes(std::exchange(previous_fields[key], current_fields), current_fields);
    }
    output.print_line(event, {"time", "app", "id", "status", "changes"});
  });
  require_success(mirror.refresh(connection));
  std::optional<std::string> last_error;
  base::PeriodicTask fetcher([&] {
    // The 50 ms delay coalesces a burst of events into one fetch.
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    const auto error = get_error_message(mirror.refresh(connection));
    if (std::exchange(last_error, error) != error)
      print_error(error.value_or("connection restored"));
    return interval;
  });
  for (std::size_t attempt_index = 0;; ++attempt_index) {
    const net::Url& server = servers.urls[attempt_index % servers.urls.size()];
    const bool is_stock_server = is_not_found(
        client::stream_events(server, servers.options, [&] { fetcher.interrupt_wait(); }));
    std::this_thread::sleep_for(is_stock_server ? std::chrono::minutes(1) : interval);
  }
}

int diff_registries(const ServerGroup& left, const ServerGroup& right,
                    const OutputPrinter& output) {
  std::map<protocol::InstanceKey, std::pair<Json, Json>> instance_pairs;
  for (const Instance& instance : fetch_server_instances(left))
    instance_pairs[{instance.app, instance.id}].first = to_summary_json(instance);
  for (const Instance& instance : fetch_server_instances(right))
    instance_pairs[{instance.app, instance.id}].second = to_summary_json(instance);
  Json rows = Json::array();
  for (const auto& [key, instance_pair] : instance_pairs) {
    const std::string difference = describe_difference(instance_pair.first, instance_pair.second);
    if (difference.empty()) continue;
    rows.push_back({{"app", key.first},
                    {"id", key.second},
                    {"difference", difference},
                    {"left", instance_pair.first},
                    {"right", instance_pair.second}});
  }
  if (rows.empty() && !output.is_json) {
    fmt::print("No differences. Instances compared: {}\n", instance_pairs.size());
  } else {
    output.print_table(rows, {"app", "id", "difference"});
  }
  return rows.empty() ? kSuccess : kMismatch;
}

}  // namespace eurekapeer::ctl
