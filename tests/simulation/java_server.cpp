#include "tests/simulation/java_server.h"

namespace eurekapeer::simulation {

using protocol::Status;
using Kind = protocol::ReplicationTask::Kind;

JavaServer::JavaServer(Scheduler& scheduler) : scheduler_(scheduler) {
  scheduler_.schedule_periodic(30s, [this] { evict_and_refresh_cache(); });
}

protocol::TaskResult JavaServer::execute_task(const protocol::ReplicationTask& task) {
  if (task.kind == Kind::registration) {
    register_instance(*task.instance);
    return {};
  }
  const auto iterator = leases_.find({task.app, task.id});
  if (iterator == leases_.end()) return {404};
  if (task.kind == Kind::cancel) {
    leases_.erase(iterator);
    return {};
  }
  auto& [instance, expiry_time] = iterator->second;
  expiry_time = scheduler_.get_current_time() + 2 * std::chrono::seconds(instance.lease_seconds);
  protocol::ServerFields& server_fields = instance.server_fields;
  if (task.kind == Kind::heartbeat) {
    if (task.last_dirty_timestamp == instance.last_dirty_timestamp) return {};
    return task.last_dirty_timestamp > instance.last_dirty_timestamp
               ? protocol::TaskResult{404}
               : protocol::TaskResult{409, instance};
  }
  const bool is_status_update = task.kind == Kind::status_update;
  if (is_status_update ? server_fields.status != *task.status
                       : server_fields.overridden_status != Status::unknown) {
    server_fields.status = *task.status;
    server_fields.overridden_status = is_status_update ? *task.status : Status::unknown;
  }
  return {};
}

void JavaServer::register_instance(protocol::Instance instance) {
  const protocol::InstanceKey key(instance.app, instance.id);
  if (const protocol::Instance* existing_instance = find_instance(key)) {
    if (existing_instance->last_dirty_timestamp > instance.last_dirty_timestamp)
      instance = *existing_instance;
    const Status overridden_status = existing_instance->server_fields.overridden_status;
    if (overridden_status != Status::unknown)
      instance.server_fields.overridden_status = overridden_status;
  }
  protocol::ServerFields& server_fields = instance.server_fields;
  if (server_fields.overridden_status != Status::unknown && server_fields.status == Status::up) {
    server_fields.status = server_fields.overridden_status;
  }
  const Instant expiry_time =
      scheduler_.get_current_time() + std::chrono::seconds(instance.lease_seconds);
  leases_.insert_or_assign(key, Lease{std::move(instance), expiry_time});
}

const protocol::Instance* JavaServer::find_instance(const protocol::InstanceKey& key) const {
  const auto iterator = leases_.find(key);
  return iterator == leases_.end() ? nullptr : &iterator->second.instance;
}

void JavaServer::evict_and_refresh_cache() {
  std::erase_if(leases_, [&](const auto& lease_entry) {
    return lease_entry.second.expiry_time < scheduler_.get_current_time();
  });
  cached_list_ = {};
  for (const auto& [key, lease] : leases_) cached_list_.instances.push_back(lease.instance);
}

}  // namespace eurekapeer::simulation
