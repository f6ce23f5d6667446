#include "registry/client/status.h"

#include <fmt/format.h>

namespace eurekapeer::client {
namespace {

// The eurekapeer routes are siblings of /eureka/, below any path prefix.
net::Url get_root_url(net::Url url) {
  if (const auto eureka_path_offset = url.path.rfind("/eureka/");
      eureka_path_offset != std::string::npos)
    url.path.resize(eureka_path_offset + 1);
  return url;
}

template <class Value>
CallResult<Value> fetch_extension_route(std::vector<net::Url> service_urls,
                                        const net::HttpClient::Options& options,
                                        std::stop_token stop_token, std::string target,
                                        const auto& decode_body) {
  for (net::Url& url : service_urls) url = get_root_url(url);
  const auto body =
      Connection(service_urls, options, std::move(stop_token)).fetch_document(std::move(target));
  if (!body) return std::unexpected(body.error());
  return decode_body(*body).transform_error(
      [](const std::string& message) { return CallError{200, message}; });
}

CallResult<protocol::CallerReport> fetch_caller_report(std::vector<net::Url> service_urls,
                                                       net::HttpClient::Options options,
                                                       std::stop_token stop_token,
                                                       std::string target) {
  // `options.timeout` is tripled, because the server may first wait `eurekapeer.peers.timeout` for
  // an unresponsive peer.
  options.timeout *= 3;
  return fetch_extension_route<protocol::CallerReport>(std::move(service_urls), options,
                                                       std::move(stop_token), std::move(target),
                                                       protocol::decode_callers);
}

}  // namespace

CallResult<protocol::NodeStatus> fetch_status(std::vector<net::Url> service_urls,
                                              const net::HttpClient::Options& options,
                                              std::stop_token stop_token) {
  return fetch_extension_route<protocol::NodeStatus>(
      std::move(service_urls), options, std::move(stop_token), std::string(protocol::kStatusRoute),
      protocol::decode_status);
}

CallResult<std::string> fetch_saved_state(std::vector<net::Url> service_urls,
                                          const net::HttpClient::Options& options) {
  return fetch_extension_route<std::string>(
      std::move(service_urls), options, {}, std::string(protocol::kStateRoute),
      [](const std::string& body) { return std::expected<std::string, std::string>(body); });
}

CallResult<protocol::CallerReport> fetch_callers(std::vector<net::Url> service_urls,
                                                 const net::HttpClient::Options& options,
                                                 std::string_view filter,
                                                 std::stop_token stop_token) {
  return fetch_caller_report(
      std::move(service_urls), options, std::move(stop_token),
      fmt::format("{}?only={}", protocol::kCallersRoute, net::percent_encode(filter)));
}

CallResult<protocol::CallerReport> fetch_caller_summary(std::vector<net::Url> service_urls,
                                                        const net::HttpClient::Options& options,
                                                        std::stop_token stop_token) {
  return fetch_caller_report(std::move(service_urls), options, std::move(stop_token),
                             std::string(protocol::kCallerSummaryRoute));
}

CallResult<> stream_events(const net::Url& service_url, net::HttpClient::Options options,
                           const std::function<void()>& on_events) {
  options.timeout = std::chrono::seconds(40);  // An idle stream sends a keep-alive every 15 s.
  options.block_bytes = 64;                    // Every event exceeds `block_bytes`.
  const net::ClientResponse reply =
      net::HttpClient(get_root_url(service_url), options)
          .stream_response({.target = "eurekapeer/v1/events"},
                           [&](std::string_view /*data*/) { on_events(); }, {});
  if (reply.is_success()) return {};
  return std::unexpected(CallError{reply.status, reply.format_summary()});
}

}  // namespace eurekapeer::client
