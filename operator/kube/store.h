#pragma once

#include <atomic>
#include <cassert>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "operator/kube/object.h"
#include "operator/kube/watcher.h"

namespace eurekapeer::kube {

// Caches the objects of one kind, each reduced by `T::from_object(json)` to the fields in use.
//
// Objects are indexed, within their namespace, by an index key: `T::index_key` if it exists, such
// as an EndpointSlice's Service, or else the object's name. `on_change` is called for each index
// key whose objects changed. One thread writes to the store, and any thread may read it.
template <typename T>
class ObjectStore final : public WatchSink {
 public:
  explicit ObjectStore(std::function<void(const ObjectKey& index_key)> on_change)
      : on_change_(std::move(on_change)) {}

  // Returns false until the first list completes and while the watch fails with 403; the cached
  // objects are then invalid. During an API server outage, the cached objects stay valid.
  [[nodiscard]] bool is_synced() const { return is_synced_; }

  // Returns the error that interrupted the watch, or nullopt if the watch is running or about to
  // resume.
  [[nodiscard]] std::optional<std::string> get_error() const {
    const std::scoped_lock lock(mutex_);
    return error_;
  }

  [[nodiscard]] std::vector<T> find_by_index_key(const ObjectKey& index_key) const {
    const std::scoped_lock lock(mutex_);
    std::vector<T> objects;
    if (const auto object_keys = object_keys_by_index_key_.find(index_key);
        object_keys != object_keys_by_index_key_.end()) {
      for (const ObjectKey& object_key : object_keys->second)
        objects.push_back(objects_.at(object_key));
    }
    return objects;
  }

  [[nodiscard]] std::optional<T> find(const ObjectKey& object_key) const {
    const std::scoped_lock lock(mutex_);
    const auto iterator = objects_.find(object_key);
    return iterator == objects_.end() ? std::nullopt : std::optional(iterator->second);
  }

  // Returns the index keys in `ns`, or in all namespaces if `ns` is empty.
  [[nodiscard]] std::vector<ObjectKey> list_index_keys(const std::string& ns = "") const {
    const std::scoped_lock lock(mutex_);
    std::vector<ObjectKey> index_keys;
    for (auto iterator = object_keys_by_index_key_.lower_bound({ns, ""});
         iterator != object_keys_by_index_key_.end() && (ns.empty() || iterator->first.ns == ns);
         ++iterator) {
      index_keys.push_back(iterator->first);
    }
    return index_keys;
  }

  void begin_list() override { pending_list_.clear(); }
  void add_list_item(const Json& object) override {
    pending_list_[get_key(object)] = T::from_object(object);
  }

  void end_list() override {
    Changes changes;
    for (const auto& [object_key, previous_object] : objects_) changes[object_key] = std::nullopt;
    for (auto& [object_key, cached_object] : pending_list_)
      changes[object_key] = std::move(cached_object);
    pending_list_.clear();
    commit_changes(std::move(changes));
  }

  void upsert_object(const Json& object) override {
    commit_changes({{get_key(object), T::from_object(object)}});
  }
  void erase_object(const Json& object) override {
    commit_changes({{get_key(object), std::nullopt}});
  }

  void on_interruption(const std::string& reason, bool is_forbidden) override {
    const std::scoped_lock lock(mutex_);
    error_ = reason;
    if (is_forbidden) is_synced_ = false;
  }

 private:
  using Changes = std::map<ObjectKey, std::optional<T>>;

  static ObjectKey get_index_key(const ObjectKey& object_key, const T& cached_object) {
    if constexpr (requires { cached_object.index_key; }) {
      return {object_key.ns, cached_object.index_key};
    } else {
      return object_key;
    }
  }

  // Applies `changes` atomically with respect to readers.
  void commit_changes(Changes changes) {
    std::set<ObjectKey> changed_index_keys;
    {
      const std::scoped_lock lock(mutex_);
      for (auto& [object_key, cached_object] : changes) {
        if (const auto iterator = objects_.find(object_key); iterator != objects_.end()) {
          if (cached_object == iterator->second) continue;
          const auto index_entry =
              object_keys_by_index_key_.find(get_index_key(object_key, iterator->second));
          assert(index_entry != object_keys_by_index_key_.end());
          changed_index_keys.insert(index_entry->first);
          index_entry->second.erase(object_key);
          if (index_entry->second.empty()) object_keys_by_index_key_.erase(index_entry);
          objects_.erase(iterator);
        }
        if (!cached_object) continue;
        changed_index_keys.insert(get_index_key(object_key, *cached_object));
        object_keys_by_index_key_[get_index_key(object_key, *cached_object)].insert(object_key);
        objects_.emplace(object_key, std::move(*cached_object));
      }
      is_synced_ = true;
      error_.reset();
    }
    for (const ObjectKey& index_key : changed_index_keys) {
      if (!index_key.name.empty()) on_change_(index_key);
    }
  }

  std::function<void(const ObjectKey&)> on_change_;
  std::map<ObjectKey, T> pending_list_;
  std::atomic<bool> is_synced_ = false;

  mutable std::mutex mutex_;
  std::optional<std::string> error_;
  std::map<ObjectKey, T> objects_;  // Keyed by namespace and name.
  std::map<ObjectKey, std::set<ObjectKey>> object_keys_by_index_key_;
};

}  // namespace eurekapeer::kube
