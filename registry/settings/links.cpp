#include "registry/settings/links.h"

#include <fmt/format.h>

#include "registry/base/text.h"
#include "registry/net/tls.h"
#include "registry/protocol/decode.h"

namespace eurekapeer::settings {
namespace {

constexpr std::size_t kMaxLinkCount = 64;
constexpr std::size_t kMaxDeclaredCount = 256;

void validate_ca_certificates(const std::string& key, const std::string& pem) try {
  if (!pem.empty()) net::TlsConfig{.ca_certificates = pem}.validate_config();
} catch (const std::runtime_error& error) {
  throw Error(fmt::format("{}.ca: {}", key, error.what()));
}

void add_region_links(Settings& settings) {
  const auto& app_lists = settings.regions.apps;
  for (const auto& [region_name, url] : settings.regions.urls) {
    if (!url) continue;
    Link link{.urls = {*url},
              .mode = Link::Mode::merge,
              .max_bytes = settings.limits.max_reply_bytes,
              .retention_duration = std::chrono::years(10),
              .is_region = true};
    const auto app_list = app_lists.find(app_lists.contains(region_name) ? region_name : "global");
    if (app_list != app_lists.end() && !app_list->second.empty()) link.apps = app_list->second;
    if (!settings.links.emplace(region_name, std::move(link)).second) {
      throw Error(
          fmt::format("{} is both a link and a remote region", text::quote_text(region_name)));
    }
  }
}

// Omits a `value` that may contain URL credentials or a query token.
std::string describe_rejected_value(std::string_view value) {
  if (value.find_first_of("@?") != std::string_view::npos) return "";
  return "; got " + text::quote_text(value);
}

void validate_declared_instance(const std::string& declaration_name,
                                DeclaredInstanceSettings& instance) {
  const auto throw_error = [&](const char* key, const std::string& reason) {
    throw Error(fmt::format("eurekapeer.declared.{}.{} {}", declaration_name, key, reason));
  };
  instance.app =
      protocol::normalize_app_name(instance.app.empty() ? declaration_name : instance.app);
  if (!protocol::is_valid_name(instance.app) ||
      instance.app.find_first_of("/ ") != std::string::npos)
    throw_error("app", "must be a valid app name without spaces or slashes" +
                           describe_rejected_value(instance.app));
  if (instance.host.starts_with('[') && instance.host.ends_with(']'))
    instance.host = instance.host.substr(1, instance.host.size() - 2);
  const bool has_port = std::ranges::count(instance.host, ':') == 1;
  if (!protocol::is_valid_name(instance.host) || has_port ||
      instance.host.find_first_of("/@ ") != std::string::npos) {
    throw_error("host", "must be a host name or an address, with no scheme or port" +
                            describe_rejected_value(instance.host));
  }
  if (instance.port == 0) throw_error("port", "is not set");
  if (text::is_equal_ignoring_case(instance.health_check, "tcp")) instance.health_check = "tcp";
  if (!instance.health_check.empty() && instance.health_check != "tcp" &&
      !instance.health_check.starts_with('/'))
    throw_error("check", "must be tcp, or a path that starts with /" +
                             describe_rejected_value(instance.health_check));
  for (const std::string& metadata_entry : instance.metadata) {
    if (!metadata_entry.contains('=') ||
        !protocol::is_metadata_key(text::split_once(metadata_entry, '=').first))
      throw_error("metadata", "must contain items of the form KEY=VALUE; got key " +
                                  text::quote_text(metadata_entry.substr(
                                      0, metadata_entry.find_first_of("=:"))));
  }
}

}  // namespace

void resolve_links(Settings& settings) {
  for (const auto& [name, link] : settings.links) {
    if (link.urls.empty()) throw Error(fmt::format("eurekapeer.links.{}.url is not set", name));
    validate_ca_certificates("eurekapeer.links." + name, link.ca_certificates);
  }
  add_region_links(settings);
  if (settings.links.size() > kMaxLinkCount)
    throw Error(fmt::format("too many links and remote regions: {}, the limit is {}",
                            settings.links.size(), kMaxLinkCount));
  for (const PeerGroup& group : settings.peers.groups) {
    validate_ca_certificates(
        fmt::format("eurekapeer.{}.groups.{}", group.is_mesh() ? "mesh" : "peers", group.name),
        group.ca_certificates);
  }
  if (settings.declared_instances.size() > kMaxDeclaredCount)
    throw Error(fmt::format("too many declared instances: {}, the limit is {}",
                            settings.declared_instances.size(), kMaxDeclaredCount));
  for (auto& [name, instance] : settings.declared_instances)
    validate_declared_instance(name, instance);
}

}  // namespace eurekapeer::settings
