#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace eurekapeer::protocol {

// Thrown for input that violates the protocol. The message names the cause and is safe to return to
// the client.
struct MalformedInput : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The enumerators of `Status` are in the order of `kStatusNames`.
enum class Status : std::uint8_t { down, out_of_service, starting, unknown, up };
enum class Action : std::uint8_t { added, modified, deleted };
enum class DataCenter : std::uint8_t { my_own, netflix, amazon };

inline constexpr std::array<std::string_view, 5> kStatusNames{"DOWN", "OUT_OF_SERVICE", "STARTING",
                                                              "UNKNOWN", "UP"};
static_assert(std::ranges::is_sorted(kStatusNames), "the list hash requires alphabetical order");
inline constexpr std::array<std::string_view, 3> kActionNames{"ADDED", "MODIFIED", "DELETED"};
inline constexpr std::array<std::string_view, 3> kDataCenterNames{"MyOwn", "Netflix", "Amazon"};

std::string_view to_string(Status status);
std::string_view to_string(Action action);
std::string_view to_string(DataCenter data_center);

// `from_name` and `parse_status` accept exact names only.
template <class Enum, std::size_t N>
std::optional<Enum> from_name(const std::array<std::string_view, N>& names, std::string_view text) {
  const auto iterator = std::ranges::find(names, text);
  if (iterator == names.end()) return std::nullopt;
  return static_cast<Enum>(iterator - names.begin());
}
std::optional<Status> parse_status(std::string_view text);

// Milliseconds since the Unix epoch.
using Timestamp = std::int64_t;

// The end of the year 9999. A timestamp above `kMaxTimestamp` makes .NET clients reject the whole
// list.
inline constexpr Timestamp kMaxTimestamp = 253'402'300'799'999;

using Metadata = std::map<std::string, std::string, std::less<>>;

// The metadata key of instances whose leases a bridge renews. Their heartbeats do not indicate
// network connectivity, so self-preservation excludes them.
inline constexpr std::string_view kBridgeKey = "eurekapeer.bridge";

// A metadata key whose value is a login with the same write access as the login that registered the
// instance.
inline constexpr std::string_view kOwnerKey = "eurekapeer.owner";

inline constexpr int kDefaultRenewalSeconds = 30;
inline constexpr int kDefaultLeaseSeconds = 90;

struct Port {
  std::uint16_t number = 0;
  bool is_enabled = false;

  bool operator==(const Port&) const = default;
};

// The fields that a registry sets on an instance that it lists.
struct ServerFields {
  Status status = Status::up;
  Status overridden_status = Status::unknown;  // UNKNOWN means no override.
  Action action = Action::added;
  bool is_coordinating_server = false;  // True if the instance is the registry that lists it.
  Timestamp registration_timestamp = 0;
  Timestamp last_renewal_timestamp = 0;
  Timestamp eviction_timestamp = 0;
  Timestamp service_up_timestamp = 0;
  Timestamp last_updated_timestamp = 0;

  bool operator==(const ServerFields&) const = default;
};

// Eureka's InstanceInfo. An empty string field means that the field is absent.
struct Instance {
  std::string app;  // The app name in upper case.
  std::string id;
  std::string ip;
  std::string vip;  // `vip` and `secure_vip` are comma-separated lists.
  std::string secure_vip;
  std::string host_name;
  std::string sid;
  std::string app_group;
  std::string home_page_url;
  std::string status_page_url;
  std::string health_check_url;
  std::string secure_health_check_url;
  std::string asg_name;
  Port port{7001, true};
  Port secure_port{7002, false};
  std::int32_t country_id = 1;
  DataCenter data_center = DataCenter::my_own;
  Metadata amazon_metadata;  // The metadata of `dataCenterInfo`.
  Metadata metadata;
  std::int32_t renewal_seconds = 0;  // The client's `renewalIntervalInSecs`, or 0 if omitted.
  std::int32_t lease_seconds = kDefaultLeaseSeconds;
  Timestamp last_dirty_timestamp = 0;  // The time of the client's last change, or 0 if unspecified.
  ServerFields server_fields;

  bool operator==(const Instance&) const = default;
};

// The content of a full list, a delta or a VIP query. Instances of one app are adjacent.
struct Applications {
  std::int64_t version = 1;
  std::string hash;
  std::vector<Instance> instances;
};

// Counts instances by status, for `apps__hashcode`.
class StatusCounts {
 public:
  void increment_count(Status status) { ++counts_.at(static_cast<std::size_t>(status)); }
  void decrement_count(Status status) {
    assert(get_count(status) > 0);
    --counts_.at(static_cast<std::size_t>(status));
  }
  [[nodiscard]] std::size_t get_count(Status status) const {
    return counts_.at(static_cast<std::size_t>(status));
  }
  [[nodiscard]] std::size_t get_total() const;
  [[nodiscard]] std::string compute_hash() const;  // Example: "DOWN_1_UP_12_".

 private:
  std::array<std::size_t, kStatusNames.size()> counts_{};
};

// Returns `text` in upper case, the form in which app names are compared and displayed.
std::string normalize_app_name(std::string_view text);

// Returns whether `app` matches one of `patterns`, ignoring case. `*` is a wildcard.
bool matches_any_app_pattern(const std::vector<std::string>& patterns, std::string_view app);

}  // namespace eurekapeer::protocol
