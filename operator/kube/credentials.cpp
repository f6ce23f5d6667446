#include "operator/kube/credentials.h"

#include <fmt/format.h>

#include <cassert>

#include "registry/base/process.h"
#include "registry/base/text.h"

namespace eurekapeer::kube {

using namespace std::chrono_literals;

// `kMaxReplyBytes` exceeds the largest list page: 100 objects of 1.5 MB each.
constexpr std::size_t kMaxReplyBytes = std::size_t{256} << 20;

Credentials::Credentials(RestConfig config, std::chrono::seconds max_watch_duration)
    : config_(std::move(config)),
      max_watch_duration_(max_watch_duration),
      session_(open_session(config_.tls, config_.token)) {}

Credentials::Session Credentials::get_session(WallTime now) {
  const std::scoped_lock lock(mutex_);
  if (config_.plugin && now >= expiry_time_) run_exec_plugin();
  // `token_file` is read for every request, because the kubelet rotates the token.
  if (!config_.token_file.empty()) {
    session_.token = eurekapeer::text::trim_whitespace(base::read_file(config_.token_file));
  }
  return session_;
}

void Credentials::invalidate_session() {
  const std::scoped_lock lock(mutex_);
  expiry_time_ = WallTime::min();
}

Credentials::Session Credentials::open_session(const net::TlsConfig& tls, std::string token) const {
  const auto make_client = [&](std::chrono::seconds timeout) {
    return net::HttpClient(config_.server, {.timeout = timeout,
                                            .max_reply_bytes = kMaxReplyBytes,
                                            .address = config_.address,
                                            .tls = tls,
                                            .tcp_keep_alive = true});
  };
  return {make_client(15s), make_client(max_watch_duration_ + 10s), std::move(token)};
}

void Credentials::run_exec_plugin() {
  assert(config_.plugin && !config_.plugin->command.empty());
  const RestConfig::ExecPlugin& plugin = *config_.plugin;
  auto environment = plugin.environment;
  environment["KUBERNETES_EXEC_INFO"] = Json{
      {"apiVersion", plugin.api_version},
      {"kind", "ExecCredential"},
      {"spec", {{"interactive", false}}}}.dump();
  const Json output =
      Json::parse(base::capture_output(plugin.command, environment), nullptr, false);
  const Json& status = get_field(output, {"status"});
  net::TlsConfig tls = config_.tls;
  if (status.contains("clientKeyData")) {
    tls.certificate = get_string(status, {"clientCertificateData"});
    tls.key = get_string(status, {"clientKeyData"});
  } else if (!status.contains("token")) {
    throw std::runtime_error(fmt::format(
        "invalid ExecCredential from {}: status has neither 'token' nor 'clientKeyData'",
        plugin.command.front()));
  }
  session_ = open_session(tls, get_string(status, {"token"}));
  expiry_time_ =
      parse_timestamp(get_string(status, {"expirationTimestamp"})).value_or(WallTime::max()) - 10s;
}

}  // namespace eurekapeer::kube
