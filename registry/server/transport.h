#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>

#include "registry/net/client/http_client.h"
#include "registry/replication/replicator.h"
#include "registry/settings/load.h"

namespace eurekapeer::server {

using LoadedSettingsPtr = std::shared_ptr<const settings::LoadedSettings>;

// Sends the replicator's calls over HTTP. Thread-safe.
class Transport {
 public:
  using CompletionCallback = std::function<void(replication::PeerResponse)>;

  Transport() = default;
  ~Transport();  // Cancels the calls in flight, and waits for their callbacks.
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;

  // The connection parameters of a peer.
  struct Target {
    net::Url url;                 // `url.host` is the name expected in the certificate.
    std::string ca_certificates;  // Replaces the default CA certificates, unless empty.

    bool operator==(const Target&) const = default;
  };
  using Targets = std::map<replication::Peer, Target>;

  void set_targets(Targets peers, LoadedSettingsPtr loaded_settings);

  // `on_complete` runs exactly once, possibly on another thread.
  void send_call(const replication::PeerCall& call, CompletionCallback on_complete);

  // Queries a eurekapeer `peer` for its callers. A failure is recorded in the report's
  // `coverage_gaps`.
  std::future<protocol::CallerReport> query_callers(const replication::Peer& peer,
                                                    const protocol::CallerFilter& filter);

 private:
  using ReplyCallback = std::function<void(const net::ClientResponse&, const LoadedSettingsPtr&)>;

  // Signs `call` if `peer` is a mesh member. `on_reply` runs exactly once.
  void send_http_call(const replication::Peer& peer, net::ClientRequest call,
                      ReplyCallback on_reply);

  std::mutex mutex_;
  LoadedSettingsPtr loaded_settings_;
  Targets targets_;
  std::map<replication::Peer, net::HttpClient> clients_;
  std::size_t in_flight_count_ = 0;
  std::condition_variable call_completed_;
  std::stop_source stop_source_;
};

}  // namespace eurekapeer::server
