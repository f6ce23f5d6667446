#include "registry/eurekactl/selection.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <set>

#include "registry/base/text.h"
#include "registry/net/dns.h"

namespace eurekapeer::ctl {
namespace {

using protocol::Instance;

// Spring's default id and a bridge's id start with the pod name. `pod_name` must end at a
// delimiter, so that web-1 does not match web-10.
bool starts_with_name(std::string_view identifier, std::string_view pod_name) {
  if (!identifier.starts_with(pod_name)) return false;
  return identifier.size() == pod_name.size() ||
         (!absl::ascii_isalnum(identifier[pod_name.size()]) && identifier[pod_name.size()] != '-');
}

bool matches_selection(const Instance& instance, const Selection& selection) {
  const InstanceRef& target = selection.target;
  const bool is_on_host =
      net::canonicalize_address(instance.ip) == net::canonicalize_address(selection.host) ||
      text::is_equal_ignoring_case(instance.host_name, selection.host);
  const bool is_in_pod = starts_with_name(instance.id, selection.pod) ||
                         starts_with_name(instance.host_name, selection.pod);
  return (target.app.empty() || instance.app == target.app) &&
         (target.id.empty() || instance.id == target.id) &&
         (selection.host.empty() || is_on_host) && (selection.pod.empty() || is_in_pod);
}

}  // namespace

std::vector<Instance> fetch_instances(client::Connection& connection, const std::string& app) {
  auto response = app.empty() ? connection.fetch_applications() : connection.fetch_application(app);
  if (!app.empty() && is_not_found(response)) return {};
  std::vector<Instance> instances = require_success(std::move(response)).applications.instances;
  std::ranges::sort(instances, {},
                    [](const Instance& instance) { return std::tie(instance.app, instance.id); });
  return instances;
}

std::vector<Instance> select_instances(const std::vector<Instance>& listed_instances,
                                       const Selection& selection) {
  std::vector<Instance> selected_instances;
  std::set<std::string> addresses;
  for (const Instance& instance : listed_instances) {
    if (matches_selection(instance, selection))
      addresses.insert(selected_instances.emplace_back(instance).ip);
  }
  if (selected_instances.empty() && !selection.pod.empty()) {
    throw ExitError(
        kNotFound,
        fmt::format("no instance id or host name starts with {}; pass the pod's address as --host",
                    text::quote_text(selection.pod)));
  }
  if (selected_instances.empty() && !selection.host.empty())
    throw ExitError(kNotFound, "no instance matches --host " + text::quote_text(selection.host));
  if (selected_instances.empty()) throw selection.target.make_not_found_error();
  if (!selection.pod.empty() && addresses.size() > 1) {
    throw ExitError(kFailure,
                    fmt::format("--pod matches several addresses; select one with --host: {}",
                                fmt::join(addresses, ", ")));
  }
  return selected_instances;
}

std::vector<std::string> find_apps_left_without_up_instance(
    const std::vector<Instance>& listed_instances,
    const std::vector<Instance>& selected_instances) {
  const auto count_up_instances = [](const std::vector<Instance>& instances) {
    std::map<std::string, int> up_counts;
    for (const Instance& instance : instances) {
      if (instance.server_fields.status == protocol::Status::up) ++up_counts[instance.app];
    }
    return up_counts;
  };
  const auto total_up_counts = count_up_instances(listed_instances);
  std::vector<std::string> apps;
  for (const auto& [app, selected_up_count] : count_up_instances(selected_instances)) {
    if (selected_up_count == total_up_counts.at(app)) apps.push_back(app);
  }
  return apps;
}

}  // namespace eurekapeer::ctl
