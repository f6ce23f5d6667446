#include "registry/client/mirror.h"

#include <fmt/format.h>

namespace eurekapeer::client {
namespace {

using protocol::Action;

// kMaxAgeForDelta is half of the default delta retention (180 s). `apps__hashcode` only counts
// statuses, so a matching hash does not exclude older changes.
constexpr std::chrono::seconds kMaxAgeForDelta{90};

std::size_t estimate_bytes(const protocol::ListedInstance& listed_instance) {
  return 256 + listed_instance.instance.get_bytes().size();
}

}  // namespace

CallResult<> Mirror::refresh(Connection& connection, bool should_use_deltas) {
  const auto start_time = clock_();
  // A failure may leave a reply partly applied, so `last_sync_time_` is reset to force a full
  // fetch.
  const auto last_sync_time = std::exchange(last_sync_time_, std::nullopt);
  if (should_use_deltas && last_sync_time) {
    const auto delta_result =
        connection.fetch_delta([this](const auto& instance) { apply_change(instance); }, cursor_);
    if (delta_result && !delta_result->cursor.empty()) cursor_ = delta_result->cursor;
    if (delta_result && status_counts_.compute_hash() == delta_result->applications.hash &&
        clock_() - *last_sync_time < kMaxAgeForDelta) {
      last_sync_time_ = start_time;
      return {};
    }
  }
  std::set<protocol::InstanceKeyView> retained_keys;
  // `instances_` retains the previous instances until the full list is decoded.
  std::size_t received_bytes = 0;
  const auto on_instance = [&](const protocol::Instance& instance) {
    enforce_size_limit(std::max(received_bytes, total_bytes_ / 2));
    const protocol::InstanceKeyView key = *retained_keys.insert(upsert_instance(instance)).first;
    received_bytes += estimate_bytes(instances_.find(protocol::InstanceKey(key))->second);
  };
  const auto full_result = connection.fetch_applications(on_instance, cursor_);
  if (!full_result) return std::unexpected(full_result.error());
  cursor_ = full_result->cursor;
  retain_instances(retained_keys);
  last_sync_time_ = start_time;
  return {};
}

void Mirror::apply_change(const protocol::Instance& change) {
  if (change.server_fields.action != Action::deleted) {
    enforce_size_limit(total_bytes_);
    upsert_instance(change);
  } else if (const auto iterator = instances_.find({change.app, change.id});
             iterator != instances_.end()) {
    erase(iterator);
  }
}

void Mirror::enforce_size_limit(std::size_t size_bytes) const {
  if (size_bytes > max_bytes_)
    throw protocol::MalformedInput(
        fmt::format("instances exceed the size limit of {} bytes", max_bytes_));
}

void Mirror::retain_instances(const std::set<protocol::InstanceKeyView>& retained_keys) {
  for (auto iterator = instances_.begin(); iterator != instances_.end();) {
    iterator = retained_keys.contains(iterator->first) ? std::next(iterator) : erase(iterator);
  }
}

void Mirror::clear() {
  retain_instances({});
  last_sync_time_.reset();
}

std::vector<protocol::Instance> Mirror::get_instances() const {
  std::vector<protocol::Instance> instances;
  for (const auto& [key, listed_instance] : instances_)
    listed_instance.unpack_into(instances.emplace_back());
  return instances;
}

protocol::InstanceKeyView Mirror::upsert_instance(const protocol::Instance& instance) {
  protocol::ListedInstance listed_instance{protocol::PackedInstance(instance),
                                           instance.server_fields};
  const auto [iterator, is_inserted] =
      instances_.try_emplace({instance.app, instance.id}, listed_instance);
  protocol::ListedInstance& stored_instance = iterator->second;
  if (!is_inserted) status_counts_.decrement_count(stored_instance.server_fields.status);
  total_bytes_ +=
      estimate_bytes(listed_instance) - (is_inserted ? 0 : estimate_bytes(stored_instance));
  status_counts_.increment_count(instance.server_fields.status);
  // The comparison excludes server-local timestamps such as `last_renewal_timestamp`, which differ
  // between servers.
  const bool is_unchanged = stored_instance.instance == listed_instance.instance &&
                            stored_instance.server_fields.overridden_status ==
                                listed_instance.server_fields.overridden_status &&
                            stored_instance.server_fields.registration_timestamp ==
                                listed_instance.server_fields.registration_timestamp;
  stored_instance = std::move(listed_instance);
  if (on_change_ && (is_inserted || !is_unchanged)) on_change_(instance);
  return iterator->first;
}

Mirror::Instances::iterator Mirror::erase(Instances::iterator iterator) {
  status_counts_.decrement_count(iterator->second.server_fields.status);
  total_bytes_ -= estimate_bytes(iterator->second);
  protocol::Instance deleted_instance;
  iterator->second.unpack_into(deleted_instance);
  deleted_instance.server_fields.action = Action::deleted;
  if (on_change_) on_change_(deleted_instance);
  return instances_.erase(iterator);
}

}  // namespace eurekapeer::client
