#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "registry/protocol/limits.h"

// Eureka's replication messages, in the format that Java peers use.
namespace eurekapeer::protocol {

// The header that identifies a request's sender as a Eureka server rather than a client.
inline const std::pair<std::string, std::string> kServerIdentityHeader{"DiscoveryIdentity-Name",
                                                                       "DefaultServer"};

struct ReplicationTask {
  enum class Kind { registration, heartbeat, cancel, status_update, delete_override };

  Kind kind = Kind::heartbeat;
  std::string app;
  std::string id;
  Timestamp last_dirty_timestamp = 0;
  std::optional<Status> status;
  std::optional<Status> overridden_status;
  // `instance` is set if `kind` is `registration`.
  std::optional<Instance> instance;
  // `decode_error` is set if decoding this task failed.
  std::optional<std::string> decode_error;
};

struct TaskResult {
  int status = 200;
  std::optional<Instance> instance;  // The server's newer instance, if `status` is 409.
};

using ReplicationBatch = std::vector<ReplicationTask>;
using BatchReply = std::vector<TaskResult>;

std::string encode_batch(const ReplicationBatch& batch);
std::string encode_batch_reply(const BatchReply& reply);

// `decode_batch` and `decode_batch_reply` throw MalformedInput for an invalid document, but not for
// a single invalid task.
ReplicationBatch decode_batch(std::string_view json, const InputLimits& limits = {});
BatchReply decode_batch_reply(std::string_view json);

}  // namespace eurekapeer::protocol
