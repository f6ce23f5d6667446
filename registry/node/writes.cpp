#include <fmt/format.h>

#include <ranges>

#include "registry/node/state.h"

namespace eurekapeer::node {
namespace {

using protocol::Status;
using protocol::Timestamp;

core::Attribution make_attribution(const Sender& sender) {
  return {.principal = core::Principal::from_user_and_address(sender.login, sender.address),
          .reason = std::string(sender.reason)};
}

bool is_registering_principal(const Sender& sender, const core::Record& record) {
  return sender.login == record.principal.get_user() &&
         sender.address == get_registration_address(record);
}

protocol::TaskResult execute_task(Node& node, protocol::ReplicationTask task,
                                  const Sender& sender) {
  if (task.decode_error) return {400};
  const core::InstanceKeyView key{task.app, task.id};
  using enum protocol::ReplicationTask::Kind;
  switch (task.kind) {
    case registration:
      return {to_http_status(node.register_instance(std::move(*task.instance), sender))};
    case heartbeat: {
      HeartbeatResult result =
          node.renew_lease(key, task.last_dirty_timestamp, task.overridden_status, sender);
      return {to_http_status(result.write_result), std::move(result.newer_instance)};
    }
    case cancel: return {to_http_status(node.cancel_instance(key, sender))};
    case status_update:
      return {
          to_http_status(node.set_override(key, *task.status, task.last_dirty_timestamp, sender))};
    case delete_override: break;
  }
  // A Java peer sends the resulting status, which is UNKNOWN if the request named none.
  if (task.status == Status::unknown) task.status.reset();
  return {
      to_http_status(node.remove_override(key, task.status, task.last_dirty_timestamp, sender))};
}

}  // namespace

// An instance is owned by the login that registered it and by the login in its `kOwnerKey`
// metadata. Requests from the instance's own address are also allowed, so that a client can change
// its login or migrate from a Java server.
std::optional<WriteResult> Node::State::check_write_access(core::InstanceKeyView key,
                                                           const Sender& sender) const {
  const bool is_restricted = sender.view_filter->is_restricted();
  const core::RegistryEntry* entry =
      sender.is_confined || is_restricted ? store.get_table().find(key) : nullptr;
  if (entry == nullptr || !(entry->is_listed() || entry->get_admin_state().is_persistent()))
    return std::nullopt;
  const core::Record& record = *entry->record;
  const bool is_owner = record.principal.get_user() == sender.login ||
                        record.instance.get_header_fields().ip == sender.address ||
                        record.instance.get_metadata(protocol::kOwnerKey) == sender.login;
  if (is_owner) return std::nullopt;
  if (is_restricted && !sender.view_filter->can_read_instance(record.instance))
    return WriteResult::not_found;
  return sender.is_confined ? std::optional(WriteResult::forbidden) : std::nullopt;
}

WriteResult Node::register_instance(protocol::Instance instance, const Sender& sender) {
  apply_origin_network(instance, sender.view_filter->get_network());
  auto principal = core::Principal::from_user_and_address(
      sender.login, sender.address == instance.ip ? "" : sender.address);
  const LockedState state(*this);
  const core::RegistryEntry* existing_entry =
      state->store.get_table().find({instance.app, instance.id});
  if (existing_entry != nullptr && existing_entry->is_alive() &&
      state->check_write_access(existing_entry->get_key(), sender))
    return WriteResult::forbidden;
  state->id_conflicts.record_registration({instance.app, instance.id}, sender.address);
  return state->registry.register_instance(std::move(instance), sender.source, std::move(principal),
                                           sender.quota);
}

HeartbeatResult Node::renew_lease(core::InstanceKeyView key, Timestamp dirty_timestamp,
                                  std::optional<Status> overridden_status, const Sender& sender) {
  const LockedState state(*this);
  // After `not_found` the client registers again, which either returns `forbidden` or replaces an
  // expired lease.
  if (state->check_write_access(key, sender)) return {WriteResult::not_found};
  if (sender.source == core::WriteSource::client &&
      state->id_conflicts.is_displaced(key, sender.address))
    return {WriteResult::not_found};
  const WriteResult result =
      state->registry.process_heartbeat(key, dirty_timestamp, overridden_status, sender.source);
  if (result == WriteResult::conflict) return {result, state->registry.find_instance(key)};
  return {result};
}

WriteResult Node::State::audit_write(WriteResult result, std::string_view action,
                                     core::InstanceKeyView key, const Sender& sender,
                                     std::string_view status) {
  if (result != WriteResult::ok || audit_log == nullptr) return result;
  audit_log->add_line(AuditLog::Kind::status, action,
                      {{"app", key.first},
                       {"id", key.second},
                       {"status", status},
                       {"login", sender.login},
                       {"from", sender.address},
                       {"reason", sender.reason}},
                      clock().steady);
  return result;
}

WriteResult Node::cancel_instance(core::InstanceKeyView key, const Sender& sender) {
  const LockedState state(*this);
  if (const auto access_error = state->check_write_access(key, sender)) return *access_error;
  const core::RegistryEntry* entry = state->store.get_table().find(key);
  const bool is_third_party = sender.source == core::WriteSource::client && entry != nullptr &&
                              (entry->is_listed() || entry->get_admin_state().is_persistent()) &&
                              !is_registering_principal(sender, *entry->record);
  if (is_third_party) state->audit_write(WriteResult::ok, "remove", key, sender);
  return state->registry.cancel_instance(key, sender.source, make_attribution(sender).principal);
}

WriteResult Node::set_override(core::InstanceKeyView key, Status status, Timestamp dirty_timestamp,
                               const Sender& sender) {
  const LockedState state(*this);
  if (const auto access_error = state->check_write_access(key, sender)) return *access_error;
  return state->audit_write(state->registry.set_override(key, status, dirty_timestamp,
                                                         sender.source, make_attribution(sender)),
                            "set-override", key, sender, to_string(status));
}

WriteResult Node::remove_override(core::InstanceKeyView key, std::optional<Status> status,
                                  Timestamp dirty_timestamp, const Sender& sender) {
  const LockedState state(*this);
  if (const auto access_error = state->check_write_access(key, sender)) return *access_error;
  return state->audit_write(
      state->registry.remove_override(key, status, dirty_timestamp, sender.source,
                                      make_attribution(sender)),
      "remove-override", key, sender, status ? to_string(*status) : "");
}

WriteResult Node::edit_metadata(core::InstanceKeyView key, const protocol::Metadata& changes,
                                const protocol::InputLimits& limits, const Sender& sender) {
  const LockedState state(*this);
  if (const auto access_error = state->check_write_access(key, sender)) return *access_error;
  const WriteResult result =
      state->registry.edit_metadata(key, changes, limits, make_attribution(sender), sender.quota);
  if (result != WriteResult::ok || state->audit_log == nullptr) return result;
  // Metadata values are not logged, because some deployments store passwords in them.
  const std::string keys = fmt::to_string(fmt::join(changes | std::views::keys, ","));
  state->audit_log->add_line(AuditLog::Kind::metadata, "edit-metadata",
                             {{"app", key.first},
                              {"id", key.second},
                              {"keys", keys},
                              {"login", sender.login},
                              {"from", sender.address}},
                             state->clock().steady);
  return result;
}

WriteResult Node::set_hold(core::InstanceKeyView key, std::string_view address, core::Duration ttl,
                           const Sender& sender) {
  const LockedState state(*this);
  if (const auto access_error = state->check_write_access(key, sender)) return *access_error;
  return state->registry.set_hold(key, address, ttl, make_attribution(sender));
}

void Node::end_self_preservation(const Sender& sender) {
  const LockedState state(*this);
  state->replicator.end_self_preservation();
  state->audit_write(WriteResult::ok, "end-self-preservation", {}, sender);
}

protocol::BatchReply Node::handle_batch(protocol::ReplicationBatch batch, const Sender& sender) {
  {
    const LockedState state(*this);
    state->replicator.record_java_batch();
    state->record_replicating_login(sender.login);
  }
  const Sender peer_sender{.source = core::WriteSource::java_peer,
                           .login = sender.login,
                           .address = sender.address,
                           .view_filter = sender.view_filter};
  protocol::BatchReply reply;
  for (protocol::ReplicationTask& task : batch)
    reply.push_back(execute_task(*this, std::move(task), peer_sender));
  return reply;
}

replication::Message Node::handle_message(replication::Message request, std::string_view login) {
  const LockedState state(*this);
  state->record_replicating_login(login);
  const bool is_copy_start = request.copy_bucket == 0U;
  replication::Message reply = state->replicator.handle_message(std::move(request));
  if (is_copy_start) {
    reply.empty_apps = state->watched_apps.find_empty_apps(state->views.get_local_index(),
                                                           state->get_current_time());
  }
  return reply;
}

void Node::State::record_replicating_login(std::string_view login) {
  if (!login.empty()) last_replication_times[std::string(login)] = get_current_time();
}

}  // namespace eurekapeer::node
