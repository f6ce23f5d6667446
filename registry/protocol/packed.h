#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "registry/protocol/bytes.h"
#include "registry/protocol/instance.h"

namespace eurekapeer::protocol {

// The app name and the instance id.
using InstanceKey = std::pair<std::string, std::string>;
using InstanceKeyView = std::pair<std::string_view, std::string_view>;

// A registered instance, serialised into one buffer of a quarter of an Instance's size. Of the
// ServerFields, it stores only the status that the client reported.
class PackedInstance {
 public:
  // The fields that the lease and status rules need.
  struct HeaderFields {
    Status status;
    Timestamp last_dirty_timestamp;
    std::int32_t renewal_seconds;
    std::int32_t lease_seconds;
    bool is_bridged;
    std::string_view ip;
    std::string_view vip;
    std::string_view secure_vip;
  };

  explicit PackedInstance(const Instance& instance);

  // Returns a placeholder for an instance with only the app name and id of `key`.
  static PackedInstance make_stub(InstanceKeyView key);

  // Validates `bytes` from an external source. Throws MalformedInput.
  static PackedInstance from_bytes(std::string_view bytes);

  [[nodiscard]] InstanceKeyView get_key() const {
    ByteReader reader(bytes_);
    const std::string_view app = reader.read_text();
    return {app, reader.read_text()};
  }
  [[nodiscard]] HeaderFields get_header_fields() const;
  // Returns the metadata value for `key`, or an empty view if `key` is absent.
  [[nodiscard]] std::string_view get_metadata(std::string_view key) const;
  [[nodiscard]] bool is_stub() const { return get_header_fields().ip.empty(); }

  // Returns a copy with only the `kNetworkKey` metadata entry and the fields that clients need to
  // find and delete the instance in their caches.
  [[nodiscard]] PackedInstance to_tombstone() const;

  [[nodiscard]] const std::string& get_bytes() const { return bytes_; }

  // Unpacking repeatedly into the same `instance` reuses its memory.
  void unpack_into(Instance& instance) const;
  [[nodiscard]] Instance to_instance() const;

  auto operator<=>(const PackedInstance&) const = default;

 private:
  PackedInstance() = default;

  std::string bytes_;
};

// An instance together with its server-assigned fields, as it appears in a list.
struct ListedInstance {
  PackedInstance instance;
  ServerFields server_fields;

  void unpack_into(Instance& target) const {
    instance.unpack_into(target);
    target.server_fields = server_fields;
  }
};

}  // namespace eurekapeer::protocol
