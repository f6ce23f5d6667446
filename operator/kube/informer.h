#pragma once

#include <stop_token>
#include <string>
#include <thread>
#include <utility>

#include "operator/kube/api.h"
#include "operator/kube/store.h"
#include "operator/kube/watcher.h"
#include "operator/kube/work_queue.h"

namespace eurekapeer::kube {

// An ObjectStore that a background thread updates by list and watch. Each changed index key is
// passed to `on_change` or added to `queue`.
template <typename T>
class Informer {
 public:
  Informer(const Api& api, const ObjectSelector& selector, WorkQueue& queue)
      : Informer(api, selector,
                 [&queue](const ObjectKey& index_key) { queue.add_key(index_key); }) {}

  Informer(const Api& api, const ObjectSelector& selector,
           std::function<void(const ObjectKey&)> on_change)
      : store_(std::move(on_change)),
        watcher_([this, &api, selector](const std::stop_token& stop_token) {
          run_watch_loop(api, selector, store_, stop_token);
        }) {}

  const ObjectStore<T>* operator->() const { return &store_; }

 private:
  ObjectStore<T> store_;
  std::jthread watcher_;
};

}  // namespace eurekapeer::kube
