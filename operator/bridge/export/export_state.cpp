#include "operator/bridge/export/export_state.h"

#include <algorithm>
#include <ranges>

#include "operator/bridge/export/instances.h"

namespace eurekapeer::bridge {
namespace {

// A write that appears in no list within `kMaxListLag` is treated as lost. A stock server's
// response cache is up to 30 s stale.
constexpr std::chrono::seconds kMaxListLag{50};

}  // namespace

bool ExportState::record_listed_instance(const kube::ObjectKey& service,
                                         const protocol::Instance& listed_instance) {
  InstanceEntry& instance_entry = services_[service][{listed_instance.app, listed_instance.id}];
  const std::string previous_fingerprint = instance_entry.get_effective_fingerprint();
  const bool is_deleted = listed_instance.server_fields.action == protocol::Action::deleted;
  instance_entry.listed_fingerprint = is_deleted ? "" : get_fingerprint(listed_instance);
  instance_entry.is_up =
      !is_deleted && listed_instance.server_fields.status == protocol::Status::up;
  // Clear `written_fingerprint` once the list includes the pending write or a newer version.
  const bool is_cancelled = instance_entry.written_fingerprint == "";
  if (listed_instance.last_dirty_timestamp > instance_entry.dirty_timestamp ||
      (listed_instance.last_dirty_timestamp == instance_entry.dirty_timestamp &&
       (is_deleted || !is_cancelled))) {
    instance_entry.written_fingerprint.reset();
  }
  instance_entry.dirty_timestamp =
      std::max(instance_entry.dirty_timestamp, listed_instance.last_dirty_timestamp);
  return instance_entry.get_effective_fingerprint() != previous_fingerprint ||
         instance_entry.get_effective_fingerprint().empty();
}

std::vector<RegistryWrite> ExportState::plan_writes(const kube::ObjectKey& service,
                                                    DesiredState desired_state, kube::Instant now,
                                                    protocol::Timestamp wall_time) {
  auto& instance_entries = services_[service];
  for (auto& [key, instance_entry] : instance_entries) {
    if (instance_entry.written_fingerprint && now - instance_entry.write_time > kMaxListLag)
      instance_entry.written_fingerprint.reset();
  }
  std::erase_if(instance_entries, [](const auto& key_and_entry) {
    return !key_and_entry.second.written_fingerprint &&
           key_and_entry.second.listed_fingerprint.empty();
  });

  std::vector<RegistryWrite> writes;
  std::set<protocol::InstanceKey> rewritten_keys;
  for (protocol::Instance& instance : desired_state.instances) {
    const protocol::InstanceKey key(instance.app, instance.id);
    const auto entry_iterator = instance_entries.find(key);
    desired_state.retained_keys.insert(key);
    if (entry_iterator != instance_entries.end() &&
        entry_iterator->second.get_effective_fingerprint() == get_fingerprint(instance) &&
        !desired_state.should_rewrite)
      continue;
    // A registry ignores a record with an older `last_dirty_timestamp`, which clock skew could
    // produce.
    instance.last_dirty_timestamp =
        entry_iterator == instance_entries.end()
            ? wall_time
            : std::max(wall_time, entry_iterator->second.dirty_timestamp + 1);
    rewritten_keys.insert(key);
    writes.push_back({RegistryWrite::Kind::registration, service, std::move(instance)});
  }
  for (const auto& [key, instance_entry] : instance_entries) {
    if (instance_entry.get_effective_fingerprint().empty() || rewritten_keys.contains(key))
      continue;
    const bool is_retained = desired_state.retained_keys.contains(key);
    if (is_retained ? instance_entry.last_request_time <= now - desired_state.renewal_interval
                    : desired_state.can_cancel) {
      writes.push_back({is_retained ? RegistryWrite::Kind::heartbeat : RegistryWrite::Kind::cancel,
                        service,
                        {.app = key.first,
                         .id = key.second,
                         .last_dirty_timestamp = instance_entry.dirty_timestamp}});
    }
  }
  if (instance_entries.empty()) services_.erase(service);
  return writes;
}

void ExportState::record_write(const RegistryWrite& write, kube::Instant now) {
  InstanceEntry& instance_entry = services_[write.service][{write.instance.app, write.instance.id}];
  instance_entry.last_request_time = now;
  if (write.kind == RegistryWrite::Kind::heartbeat) return;
  instance_entry.written_fingerprint = get_fingerprint(write.instance);
  // A poll may have reported the write before its reply arrived, and will not report it again.
  if (instance_entry.written_fingerprint == instance_entry.listed_fingerprint &&
      instance_entry.dirty_timestamp >= write.instance.last_dirty_timestamp) {
    instance_entry.written_fingerprint.reset();
    return;
  }
  instance_entry.write_time = now;
  instance_entry.dirty_timestamp = write.instance.last_dirty_timestamp;
}

void ExportState::record_missing_instance(const RegistryWrite& write, kube::Instant now) {
  record_write({RegistryWrite::Kind::cancel, write.service, write.instance}, now);
}

bool ExportState::is_listed_up(const kube::ObjectKey& service,
                               const protocol::InstanceKey& key) const {
  const auto service_iterator = services_.find(service);
  if (service_iterator == services_.end()) return false;
  const auto entry_iterator = service_iterator->second.find(key);
  return entry_iterator != service_iterator->second.end() && entry_iterator->second.is_up &&
         !entry_iterator->second.written_fingerprint;
}

std::vector<protocol::InstanceKey> ExportState::get_instance_keys(
    const kube::ObjectKey& service) const {
  const auto service_iterator = services_.find(service);
  if (service_iterator == services_.end()) return {};
  return {std::from_range, service_iterator->second | std::views::keys};
}

std::vector<kube::ObjectKey> ExportState::get_services() const {
  return {std::from_range, services_ | std::views::keys};
}

std::pair<std::size_t, std::size_t> ExportState::count_services_and_instances() const {
  std::size_t service_count = 0;
  std::size_t instance_count = 0;
  for (const auto& [service, instance_entries] : services_) {
    const auto present_count =
        std::ranges::count_if(instance_entries, [](const auto& key_and_entry) {
          return !key_and_entry.second.get_effective_fingerprint().empty();
        });
    service_count += present_count > 0 ? 1 : 0;
    instance_count += present_count;
  }
  return {service_count, instance_count};
}

}  // namespace eurekapeer::bridge
