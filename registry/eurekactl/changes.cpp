// The commands that change instances.

#include <fmt/format.h>

#include <set>

#include "registry/client/status.h"
#include "registry/eurekactl/caller_wait.h"
#include "registry/eurekactl/commands.h"
#include "registry/eurekactl/selection.h"
#include "registry/protocol/view_filter.h"

namespace eurekapeer::ctl {

namespace {

int print_result(const InstanceRef& target, std::string_view result, const OutputPrinter& output) {
  output.print_line({{"app", target.app}, {"id", target.id}, {"result", result}},
                    {"app", "id", "result"});
  return kSuccess;
}

// With kAnyNetworkHeader, lists include outside addresses and exclude linked instances, which are
// read-only.
client::Connection connect_to_all_networks(ServerGroup servers) {
  servers.options.headers.insert(protocol::kAnyNetworkHeader);
  return servers.open_connection();
}

// Returns the instances of the app in `selection`, or of all apps if `selection.target.app` is
// empty.
std::vector<protocol::Instance> fetch_candidate_instances(const Selection& selection,
                                                          client::Connection& connection) {
  const InstanceRef& target = selection.target;
  if (target.app.empty() && selection.host.empty() && selection.pod.empty()) {
    throw ExitError(kUsageError, "an app, --host or --pod is required");
  }
  return fetch_instances(connection, target.app);
}

// Returns whether `selection` identifies one instance. Such a selection requires no list fetch,
// which could fail or return stale data.
bool is_single_instance(const Selection& selection) {
  return !selection.target.id.empty() && selection.host.empty() && selection.pod.empty();
}

std::vector<InstanceRef> to_instance_refs(const std::vector<protocol::Instance>& instances) {
  std::vector<InstanceRef> targets;
  targets.reserve(instances.size());
  for (const protocol::Instance& instance : instances)
    targets.push_back({instance.app, instance.id});
  return targets;
}

std::vector<InstanceRef> select_drain_targets(const Selection& selection, bool should_force,
                                              client::Connection& connection) {
  if (should_force && is_single_instance(selection)) return {selection.target};
  const std::vector<protocol::Instance> listed_instances =
      fetch_candidate_instances(selection, connection);
  const std::vector<protocol::Instance> selected_instances =
      select_instances(listed_instances, selection);
  if (const auto apps = find_apps_left_without_up_instance(listed_instances, selected_instances);
      !should_force && !apps.empty()) {
    throw ExitError(
        kFailure,
        fmt::format("the drain would leave {} with no UP instance; use --force to drain anyway",
                    escape_control_characters(fmt::to_string(fmt::join(apps, ", ")))));
  }
  return to_instance_refs(selected_instances);
}

// An override persists after an eviction, but then appears in no list.
void warn_of_absent_overrides(const ServerGroup& servers, const std::string& app,
                              const std::vector<protocol::Instance>& listed_instances) {
  const Json saved_state = Json::parse(
      client::fetch_saved_state(servers.urls, servers.options).value_or(""), nullptr, false);
  if (!saved_state.is_object()) return;
  std::set<std::pair<std::string, std::string>> unlisted_keys;
  for (const Json& admin_state : saved_state.value("admin", Json::array())) {
    const bool has_override = admin_state.value(Json::json_pointer("/override/kind"), "") == "set";
    if (has_override && (app.empty() || admin_state["app"] == app))
      unlisted_keys.emplace(admin_state["app"], admin_state["id"]);
  }
  for (const protocol::Instance& instance : listed_instances)
    unlisted_keys.erase({instance.app, instance.id});
  for (const auto& [instance_app, id] : unlisted_keys) {
    print_error(escape_control_characters(
        fmt::format("{} {} is not listed, but its override persists and applies when it registers "
                    "again; run undrain with the instance id",
                    instance_app, id)));
  }
}

// If `targets` has more than one element, a 404 is ignored: an instance may have been removed since
// the list fetch. Returns the receipt of the last non-durable write, or an empty receipt if all
// writes are durable.
client::WriteReceipt apply_overrides(const std::vector<InstanceRef>& targets,
                                     std::optional<protocol::Status> status,
                                     const std::string& reason, client::Connection& connection) {
  client::WriteReceipt non_durable_receipt;
  for (const InstanceRef& target : targets) {
    const auto result = connection.write_override(target.app, target.id, status, reason);
    if (targets.size() > 1 && is_not_found(result)) continue;
    if (auto receipt = target.require_found(result); receipt.durability_error)
      non_durable_receipt = std::move(receipt);
  }
  return non_durable_receipt;
}

std::string describe_durability_error(std::string_view subject, const std::string& reason) {
  return fmt::format("{} is applied but not durable, so a crash of the server would undo it: {}",
                     subject, reason);
}

}  // namespace

int drain_instances(const ServerGroup& servers, const Selection& selection,
                    const DrainOptions& options, const OutputPrinter& output) {
  client::Connection connection = connect_to_all_networks(servers);
  const std::vector<InstanceRef> targets =
      select_drain_targets(selection, options.should_force, connection);
  const client::WriteReceipt receipt =
      apply_overrides(targets, protocol::Status::out_of_service, options.reason, connection);
  if (receipt.durability_error)
    print_error(describe_durability_error("the override", *receipt.durability_error));
  const auto wait_result = options.wait_duration
                               ? wait_for_duration(servers, *options.wait_duration)
                               : wait_for_callers(servers, options.margin);
  if (!wait_result) {
    throw ExitError(
        kUnconfirmed,
        fmt::format("callers may still call: no confirmation from {}. The override stays applied; "
                    "run drain again to wait longer, or undrain to remove it",
                    wait_result.error()));
  }

  // Exit code 0 permits a script to stop the instances, so verify that no instance in `targets` is
  // UP again.
  for (const InstanceRef& target : targets) {
    auto response = connection.fetch_instance(target.app, target.id);
    if (is_not_found(response)) continue;
    const client::ListResponse list_response = require_success(std::move(response));
    for (const protocol::Instance& instance : list_response.applications.instances) {
      if (instance.server_fields.status != protocol::Status::up) continue;
      throw ExitError(kFailure, escape_control_characters(instance.id) +
                                    " returned to status UP during the wait");
    }
  }
  // Replication or persistence may have recovered during the wait, so repeat the write to get a
  // current `durability_error`.
  if (receipt.durability_error) {
    if (const auto error =
            apply_overrides(targets, protocol::Status::out_of_service, options.reason, connection)
                .durability_error)
      throw ExitError(kNotDurable,
                      describe_durability_error("after the wait, the override", *error));
  }
  for (const InstanceRef& target : targets) print_result(target, "drained", output);
  return kSuccess;
}

int undrain_instances(const ServerGroup& servers, const Selection& selection,
                      const std::string& reason, const OutputPrinter& output) {
  client::Connection connection = connect_to_all_networks(servers);
  std::vector targets{selection.target};
  if (!is_single_instance(selection)) {
    const std::vector<protocol::Instance> listed_instances =
        fetch_candidate_instances(selection, connection);
    warn_of_absent_overrides(servers, selection.target.app, listed_instances);
    std::vector<protocol::Instance> selected_instances =
        select_instances(listed_instances, selection);
    std::erase_if(selected_instances, [](const auto& instance) {
      return instance.server_fields.overridden_status == protocol::Status::unknown;
    });
    targets = to_instance_refs(selected_instances);
  }
  if (const auto error =
          apply_overrides(targets, std::nullopt, reason, connection).durability_error)
    throw ExitError(kNotDurable, describe_durability_error("the removal of the override", *error));
  for (const InstanceRef& target : targets) print_result(target, "undrained", output);
  return kSuccess;
}

int remove_instance(const ServerGroup& servers, const InstanceRef& target,
                    const OutputPrinter& output) {
  target.require_found(servers.open_connection().cancel_registration(target.app, target.id));
  return print_result(target, "removed", output);
}

}  // namespace eurekapeer::ctl
