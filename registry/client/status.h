#pragma once

#include "registry/client/connection.h"
#include "registry/protocol/callers.h"
#include "registry/protocol/node_status.h"

namespace eurekapeer::client {

// Fetches the status from the first server in `service_urls` that responds. A stock server returns
// 404.
CallResult<protocol::NodeStatus> fetch_status(std::vector<net::Url> service_urls,
                                              const net::HttpClient::Options& options,
                                              std::stop_token stop_token = {});

// Like fetch_status(), but returns the JSON state that the server persists across restarts.
CallResult<std::string> fetch_saved_state(std::vector<net::Url> service_urls,
                                          const net::HttpClient::Options& options);

// Like fetch_status(), but returns the caller report. `filter` is one of protocol::kCallerFilters.
CallResult<protocol::CallerReport> fetch_callers(std::vector<net::Url> service_urls,
                                                 const net::HttpClient::Options& options,
                                                 std::string_view filter,
                                                 std::stop_token stop_token = {});

// Like fetch_callers() with the filter "fetching", but omits caller identities, so that any login
// may read the report.
CallResult<protocol::CallerReport> fetch_caller_summary(std::vector<net::Url> service_urls,
                                                        const net::HttpClient::Options& options,
                                                        std::stop_token stop_token = {});

// Calls `on_events` whenever data arrives on the event stream of `service_url`, until the stream
// ends. A stock server returns 404.
CallResult<> stream_events(const net::Url& service_url, net::HttpClient::Options options,
                           const std::function<void()>& on_events);

}  // namespace eurekapeer::client
