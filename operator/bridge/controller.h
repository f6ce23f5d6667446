#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

#include "operator/bridge/bridge.h"

namespace eurekapeer::bridge {

// Runs the EurekaBridges of the operator's namespace until it is destroyed.
class BridgeController {
 public:
  BridgeController(const kube::Api& api, const NamespaceScope& scope, std::stop_token stop_token);
  ~BridgeController();
  BridgeController(const BridgeController&) = delete;
  BridgeController& operator=(const BridgeController&) = delete;

 private:
  void dispatch_change(ChangeKind change_kind, const kube::ObjectKey& key);
  void reconcile_key(const kube::ObjectKey& key);
  Bridge& start_bridge(const kube::Json& resource);
  std::unique_ptr<Bridge> extract_bridge(const kube::ObjectKey& key);

  const kube::Api& api_;
  std::stop_token stop_token_;
  std::mutex mutex_;  // Guards `bridges_`, which watch threads read and only the worker modifies.
  std::map<kube::ObjectKey, std::unique_ptr<Bridge>> bridges_;
  kube::WorkQueue queue_;
  kube::Informer<BridgeSpec> specs_;
  InformerRegistry informer_registry_;
  std::jthread worker_;
};

}  // namespace eurekapeer::bridge
