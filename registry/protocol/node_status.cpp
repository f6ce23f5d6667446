#include "registry/protocol/node_status.h"

#include <fmt/format.h>

#include "registry/base/text.h"
#include "registry/protocol/json_fields.h"

namespace eurekapeer::protocol {

NLOHMANN_JSON_SERIALIZE_ENUM(PeerKind, {{PeerKind::unknown, "unknown"},
                                        {PeerKind::native, "eurekapeer"},
                                        {PeerKind::java, "eureka"},
                                        {PeerKind::self, "self"},
                                        {PeerKind::alias, "alias"}})

namespace {

using Json = nlohmann::ordered_json;
using Duration = NodeStatus::Duration;

std::uint64_t get_hex_field(const Json& object, const char* field_name) {
  return text::to_number<std::uint64_t>(object.at(field_name).get<std::string>(), 16).value_or(0);
}

// In the JSON, an empty `error` string means no error.
std::optional<std::string> get_error_field(const Json& object, const char* field_name = "error") {
  const std::string error = object.at(field_name);
  return error.empty() ? std::nullopt : std::optional(error);
}

PeerStatus read_peer(const Json& peer) {
  return {.url = peer.at("url"),
          .address = peer.at("address"),
          .id = get_hex_field(peer, "id"),
          .kind = peer.at("kind"),
          .is_reachable = peer.at("reachable"),
          .is_serving = peer.at("serving"),
          .error = get_error_field(peer),
          .queued_count = get_count_field(peer, "queued"),
          .lag = get_duration_field(peer, "lagMs").value_or(Duration()),
          .last_agreement_age = get_duration_field(peer, "agreedAgoMs"),
          .last_request_age = get_duration_field(peer, "heardAgoMs"),
          .clock_skew = get_duration_field(peer, "clockSkewMs"),
          .failed_task_count = get_count_field(peer, "failedTasks")};
}

}  // namespace

std::string to_hex(std::uint64_t number) {
  return fmt::format("{:016x}", number);
}

Json to_json_object(const PeerStatus& peer) {
  return {{"url", peer.url},
          {"address", peer.address},
          {"id", peer.id == 0 ? "" : to_hex(peer.id)},
          {"kind", peer.kind},
          {"reachable", peer.is_reachable},
          {"serving", peer.is_serving},
          {"error", peer.error.value_or("")},
          {"queued", peer.queued_count},
          {"lagMs", peer.lag.count()},
          {"agreedAgoMs", to_json_milliseconds(peer.last_agreement_age)},
          {"heardAgoMs", to_json_milliseconds(peer.last_request_age)},
          {"clockSkewMs", to_json_milliseconds(peer.clock_skew)},
          {"failedTasks", peer.failed_task_count}};
}

std::string encode_status(const NodeStatus& status) {
  Json json{{"version", status.version},
            {"revision", status.revision},
            {"id", to_hex(status.id)},
            {"ready", status.is_ready},
            {"instances", status.instance_count},
            {"digest", to_hex(status.digest)},
            {"selfPreservation",
             {{"active", status.is_self_preservation_active}, {"late", status.late_lease_count}}},
            {"restartWait",
             {{"active", status.restart_wait.has_value()},
              {"remainingMs", status.restart_wait.value_or(Duration()).count()}}},
            {"durabilityError", status.durability_error.value_or("")},
            {"callers", Json::object()},
            {"peers", Json::array()},
            {"links", Json::array()}};
  for (const auto& [login, last_request_age] : status.callers)
    json["callers"][login]["heardAgoMs"] = last_request_age.count();
  for (const PeerStatus& peer : status.peers) json["peers"].push_back(to_json_object(peer));
  for (const LinkStatus& link : status.links) {
    json["links"].push_back({{"name", link.name},
                             {"error", link.error.value_or("")},
                             {"instances", link.instance_count},
                             {"fetchedAgoMs", to_json_milliseconds(link.last_fetch_age)}});
  }
  return serialize_json(json, 2) + "\n";
}

std::expected<NodeStatus, std::string> decode_status(std::string_view json) try {
  const Json root = Json::parse(json);
  const Json& self_preservation = root.at("selfPreservation");
  NodeStatus status{.version = root.at("version"),
                    .revision = root.at("revision"),
                    .id = get_hex_field(root, "id"),
                    .is_ready = root.at("ready"),
                    .instance_count = get_count_field(root, "instances"),
                    .digest = get_hex_field(root, "digest"),
                    .is_self_preservation_active = self_preservation.at("active"),
                    .late_lease_count = get_count_field(self_preservation, "late")};
  if (status.id == 0) {
    throw MalformedInput("field 'id' is not a non-zero hex number: " +
                         text::quote_text(root.at("id").get<std::string>()));
  }
  if (const Json& restart_wait = root.at("restartWait"); restart_wait.at("active").get<bool>()) {
    status.restart_wait = get_duration_field(restart_wait, "remainingMs").value_or(Duration());
  }
  if (root.contains("durabilityError"))  // Version 0.2.0 omits `durabilityError`.
    status.durability_error = get_error_field(root, "durabilityError");

  for (const auto& [login, caller] : root.at("callers").items()) {
    status.callers[login] = get_duration_field(caller, "heardAgoMs").value_or(Duration());
  }
  for (const Json& peer : root.at("peers")) status.peers.push_back(read_peer(peer));
  for (const Json& link : root.at("links")) {
    status.links.push_back({link.at("name"), get_error_field(link),
                            get_count_field(link, "instances"),
                            get_duration_field(link, "fetchedAgoMs")});
  }
  return status;
} catch (const Json::exception& error) {
  return std::unexpected("invalid status response: " + text::quote_text(error.what()));
} catch (const MalformedInput& error) {
  return std::unexpected(fmt::format("invalid status response: {}", error.what()));
}

}  // namespace eurekapeer::protocol
