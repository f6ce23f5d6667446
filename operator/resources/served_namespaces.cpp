#include "operator/resources/served_namespaces.h"

#include <absl/strings/ascii.h>

#include "registry/base/text.h"

namespace eurekapeer::inline resources {

// App patterns that have invalid characters or exceed `kMaxAppListLength` in total are skipped,
// because all namespaces share `kLoginsFile`.
ServedNamespaces::Namespace ServedNamespaces::Namespace::from_object(const kube::Json& object) {
  constexpr std::size_t kMaxAppListLength = 1024;
  const kube::Json& annotation =
      kube::get_field(object, {"metadata", "annotations", "eurekapeer.io/apps"});
  if (annotation.is_null()) return {"*"};
  std::string app_list = annotation;
  std::ranges::replace_if(app_list, [](unsigned char c) { return c <= ' '; }, ',');
  const auto is_name_character = [](unsigned char c) {
    return c >= 0x80 || absl::ascii_isalnum(c) ||
           std::string_view("-_.*").contains(static_cast<char>(c));
  };
  std::string apps;
  for (const std::string_view app_pattern : text::split_nonempty(app_list, ',')) {
    if (!std::ranges::all_of(app_pattern, is_name_character) ||
        apps.size() + app_pattern.size() > kMaxAppListLength)
      continue;
    apps.append(app_pattern).append(",");
  }
  // The registry would treat an empty value as the default, which allows any app.
  return {apps.empty() ? "," : apps};
}

ServedNamespaces::ServedNamespaces(const kube::Api& api, NamespaceScope scope,
                                   const std::function<void()>& on_change)
    : scope_(std::move(scope)) {
  if (scope_.selector.empty()) return;
  informer_.emplace(api, kube::ObjectSelector{kube::kNamespace, "", scope_.selector},
                    [on_change](const kube::ObjectKey& /*ns*/) { on_change(); });
}

std::optional<ServedNamespaces::Namespace> ServedNamespaces::find_selected(
    const std::string& ns) const {
  return informer_ ? (*informer_)->find({.name = ns}) : std::nullopt;
}

std::optional<std::string> ServedNamespaces::get_allowed_apps(const std::string& ns) const {
  if (scope_.apps_by_namespace.contains(ns)) return scope_.apps_by_namespace.at(ns);
  if (ns == scope_.ns) return "*";
  return find_selected(ns).transform(
      [](const Namespace& selected_namespace) { return selected_namespace.apps; });
}

kube::StringMap ServedNamespaces::get_other_namespaces() const {
  kube::StringMap namespaces = scope_.apps_by_namespace;
  if (!informer_) return namespaces;
  for (const kube::ObjectKey& key : (*informer_)->list_index_keys()) {
    if (const auto apps = get_allowed_apps(key.name)) namespaces.emplace(key.name, *apps);
  }
  return namespaces;
}

}  // namespace eurekapeer::inline resources
