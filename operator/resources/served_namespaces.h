#pragma once

#include <functional>
#include <optional>

#include "operator/kube/informer.h"

namespace eurekapeer::inline resources {

// The namespaces that the operator is configured to serve.
struct NamespaceScope {
  std::string ns;  // The operator's namespace.
  kube::StringMap
      apps_by_namespace;  // Other namespaces, each with its comma-separated allowed apps.
  std::string selector;   // A label selector for additional namespaces. An empty string selects no
                          // namespace.
};

// Tracks the namespaces that currently belong to a NamespaceScope. Thread-safe.
class ServedNamespaces {
 public:
  ServedNamespaces(const kube::Api& api, NamespaceScope scope,
                   const std::function<void()>& on_change);

  [[nodiscard]] const NamespaceScope& get_scope() const { return scope_; }

  // While `is_synced()` is false, a served namespace may be missing because it has not been listed
  // yet.
  [[nodiscard]] bool is_synced() const { return !informer_ || (*informer_)->is_synced(); }
  [[nodiscard]] std::optional<std::string> get_error() const {
    return informer_ ? (*informer_)->get_error() : std::nullopt;
  }

  [[nodiscard]] bool is_selected(const std::string& ns) const {
    return find_selected(ns).has_value();
  }

  // Returns the comma-separated apps that `ns` may use, or nullopt if it is not served.
  [[nodiscard]] std::optional<std::string> get_allowed_apps(const std::string& ns) const;

  // Returns the explicitly listed and the label-selected namespaces, with their allowed apps.
  [[nodiscard]] kube::StringMap get_other_namespaces() const;

 private:
  struct Namespace {
    std::string apps;

    static Namespace from_object(const kube::Json& object);
    bool operator==(const Namespace&) const = default;
  };

  [[nodiscard]] std::optional<Namespace> find_selected(const std::string& ns) const;

  NamespaceScope scope_;
  std::optional<kube::Informer<Namespace>> informer_;
};

}  // namespace eurekapeer::inline resources
