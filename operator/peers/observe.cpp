#include "operator/peers/observe.h"

#include <fmt/format.h>

#include <functional>
#include <span>

#include "operator/peers/config.h"
#include "operator/peers/delivered_config.h"
#include "operator/peers/links.h"
#include "operator/peers/named_secret.h"
#include "registry/settings/load.h"

namespace eurekapeer::peers {
namespace {

// Returns the value of one input of `set`, from `read_input`. If `read_input` fails, records the
// error and returns the input's last valid value: the first that `restore_input` finds in the
// delivered configuration of `managed_sets`. Returns nullopt if there is none.
template <class T>
std::optional<T> read_or_restore(const kube::Api& api, ObservedSet& set,
                                 std::span<const ObservedSet> managed_sets, const auto& read_input,
                                 const auto& restore_input) {
  if (SpecResult<T> input = set.run_step(read_input)) return std::move(*input);
  for (const ObservedSet& managed_set : managed_sets) {
    if (std::optional<T> input = restore_input(read_delivered_config(api, managed_set)))
      return input;
  }
  return std::nullopt;
}

// Running pods still need their peer list, so an invalid `config` or `tls` reverts both fields.
void resolve_spec(const kube::Api& api, ObservedSet& set) {
  const auto read_certificates = [&] { return read_ca_certificates(api, set); };
  const auto ca_certificates = read_or_restore<std::string>(
      api, set, {&set, 1},
      [&] { return validate_config(set.get_config()).and_then(read_certificates); },
      [&](const DeliveredConfig& delivered_config) {
        return delivered_config.spec.transform([&](const Json& spec) {
          set.spec.update(spec);
          return set.run_step(read_certificates).value_or(delivered_config.ca_certificates);
        });
      });
  set.is_runnable = ca_certificates.has_value();
  set.ca_certificates = ca_certificates.value_or("");
}

// Webhook URLs are secrets. An invalid URL in the Secret `spec.webhooks.secretName` disables the
// webhooks, and blocks no other setting.
SpecResult<Properties> read_webhook_settings(const kube::Api& api, const PeerSet& set) {
  const std::string secret_name = kube::get_string(set.spec, {"webhooks", "secretName"});
  if (secret_name.empty()) return {};
  auto secret = read_named_secret(api, {set.key.ns, secret_name});
  if (!secret) return secret;
  if (const auto validation = validate_utf8(secret_name, *secret); !validation)
    return std::unexpected(validation.error());
  Properties properties;
  for (const auto& [key, value] : *secret)
    properties["eurekapeer.webhooks." + key] = escape_placeholders(value);
  if (const auto validation = settings::validate_properties(properties); !validation)
    return make_secret_error(
        secret_name, "has invalid settings, so its webhooks are disabled: " + validation.error());
  return properties;
}

// Returns the settings for the webhooks, links and declared instances of `set`.
Properties read_secret_settings(const kube::Api& api, ObservedSet& set) {
  Properties properties =
      set.run_step([&] { return read_webhook_settings(api, set); }).value_or(Properties());
  for (const Json& link : kube::get_field(set.spec, {"links"})) {
    const auto link_settings = read_or_restore<Properties>(
        api, set, {&set, 1}, [&] { return build_link_settings(api, set.key.ns, link); },
        std::bind_back(restore_link_settings, link));
    properties.merge(link_settings.value_or(Properties()));
  }
  for (const Json& declaration : kube::get_field(set.spec, {"declared"})) {
    properties.merge(
        set.run_step([&] { return build_declared_settings(declaration); }).value_or(Properties()));
  }
  return properties;
}

// If the Secret is unusable, only the `ExternalLogin` is restored. Addresses are always resolved
// again, since a previous address may have been reassigned.
void observe_external_set(const kube::Api& api, ObservedMesh& mesh, ObservedSet& set) {
  mesh.users[make_external_user_name(set)] = {.role = "peer",
                                              .is_outside = is_outside(set.spec["external"])};
  const auto login = read_or_restore<ExternalLogin>(
      api, set, mesh.managed_sets, [&] { return read_external_login(api, set); },
      std::bind_back(restore_external_login, set.key.name));
  if (!login) return;
  auto servers = set.run_step([&] { return resolve_external_servers(api, set, *login); });
  if (!servers) return;
  servers->is_outside = is_outside(set.spec["external"]);
  for (const net::Url& url : servers->urls) set.observation.urls.push_back(url.to_string());
  mesh.external_servers[set.key.name] = std::move(*servers);
}

void select_auth(ObservedMesh& mesh) {
  for (std::size_t i = 0; i < mesh.managed_sets.size(); ++i) {
    const Json& auth = kube::get_field(mesh.managed_sets[i].spec, {"auth"});
    if (auth.is_null() || auth == mesh.auth) continue;
    if (mesh.auth.is_null()) {
      mesh.auth = auth;
      mesh.auth_set_index = i;
    } else {
      mesh.managed_sets[i].observation.fault = {
          "AuthConflict",
          fmt::format("spec.auth is ignored: the mesh uses the differing spec.auth of set {}",
                      mesh.managed_sets[mesh.auth_set_index].key.name)};
    }
  }
}

SpecResult<Properties> read_custom_passwords(const kube::Api& api, const ObservedMesh& mesh) {
  const std::string secret_name = kube::get_string(mesh.auth, {"secretName"});
  if (secret_name.empty()) return {};
  return read_named_secret(api, {mesh.cluster.ns, secret_name}).and_then([&](Properties passwords) {
    std::erase_if(passwords, [&](const auto& user_and_password) {
      return user_and_password.second.empty() || (user_and_password.first != kMeshKeyName &&
                                                  !mesh.users.contains(user_and_password.first));
    });
    return validate_utf8(secret_name, passwords).transform([&] { return passwords; });
  });
}

}  // namespace

Json build_scale_patch(const Json& resource) {
  constexpr const char* kScaledToAnnotation = "eurekapeer.io/scaled-to";
  const Json& desired_replicas = kube::get_field(resource, {"spec", "scaleTo"});
  const Json annotation_value = desired_replicas.is_null() ? Json() : Json(desired_replicas.dump());
  Json patch;
  if (annotation_value ==
      kube::get_field(resource, {"metadata", "annotations", kScaledToAnnotation}))
    return patch;
  patch["metadata"]["annotations"][kScaledToAnnotation] = annotation_value;
  if (!desired_replicas.is_null()) patch["spec"]["replicas"] = desired_replicas;
  return patch;
}

ObservedMesh observe_mesh(const kube::Api& api, const Installation& installation,
                          kube::ObjectKey cluster, std::vector<Json> resources) {
  ObservedMesh mesh{std::move(cluster)};
  for (Json& resource : resources) {
    ObservedSet set{PeerSet::from_object(resource), std::move(resource)};
    set.observation.is_superseded = !installation.revision.empty() &&
                                    !set.awaited_operator_revision.empty() &&
                                    set.awaited_operator_revision != installation.revision;
    if (set.key.name == installation.client_set) {
      for (const auto& [ns, apps] : installation.namespaces) {
        mesh.users[get_namespace_user(ns)] = {"client", apps};
      }
    }
    (set.is_external() ? mesh.external_sets : mesh.managed_sets).push_back(std::move(set));
  }
  for (ObservedSet& set : mesh.external_sets) observe_external_set(api, mesh, set);
  for (ObservedSet& set : mesh.managed_sets) {
    if (const Json patch = build_scale_patch(set.resource); patch.contains("spec"))
      set.spec.update(patch["spec"]);
    resolve_spec(api, set);
    if (auto urls = set.run_step([&] { return set.get_outside_urls(); }))
      set.outside_client_urls = std::move(*urls);
    set.pods = list_pod_endpoints(api, set);
    // Any peer of the mesh may send a webhook, so all peers get the webhooks of every set.
    mesh.secret_settings.merge(read_secret_settings(api, set));
  }
  if (std::ranges::none_of(mesh.managed_sets, &ObservedSet::is_runnable)) return mesh;
  select_auth(mesh);
  for (const Json& login : kube::get_field(mesh.auth, {"logins"})) {
    mesh.users.emplace(kube::get_string(login, {"name"}),
                       MeshUser{kube::get_string(login, {"role"}), join_app_patterns(login, "apps"),
                                join_app_patterns(login, "reads"), is_outside(login)});
  }
  ObservedSet& auth_set = mesh.managed_sets[mesh.auth_set_index];
  if (auto passwords = auth_set.run_step([&] { return read_custom_passwords(api, mesh); }))
    mesh.custom_passwords = std::move(*passwords);
  mesh.keyring_secret =
      api.get_object(kube::kSecret, make_keyring_key(mesh.cluster)).value_or(nullptr);
  // The keyring preserves `is_established`, because a recreated resource has no status, although
  // its clients may still be running.
  const bool was_established = Keyring(mesh.keyring_secret).is_established();
  for (ObservedSet& set : mesh.managed_sets) set.is_established |= was_established;
  return mesh;
}

}  // namespace eurekapeer::peers
