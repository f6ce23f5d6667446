#pragma once

#include <fmt/format.h>

#include "registry/node/state.h"
#include "registry/protocol/decode.h"

namespace eurekapeer::node {

// Gives tests access to a node's internal state, without the side effects of a client request. For
// single-threaded tests only.
struct Inspector {
  static const auto& get_state(const Node& node) { return *node.state_; }
  [[nodiscard]] static auto lock_state(Node& node) { return std::unique_lock(node.state_->mutex); }
};

inline const auto& inspect_node(const Node& node) {
  return Inspector::get_state(node);
}

using ListServer = std::function<ListResult(Node&, const ListRequest&)>;

// Requests a list as a client does. Returns nullopt while `node` withholds its lists.
inline std::optional<protocol::Applications> fetch_list(
    Node& node, ListRequest request, std::string* cookie = nullptr,
    const ListServer& list_server = &Node::get_list) {
  if (cookie != nullptr) request.cursor = cache::Cursor::from_string(*cookie);
  request.encoding = {{{protocol::Format::json}, request.scope == cache::ListScope::app}};
  request.can_block = true;
  const ListResult result = list_server(node, request);
  if (!result.body) return std::nullopt;
  if (cookie != nullptr && result.cursor) *cookie = result.cursor->to_string();
  return protocol::decode_applications(fmt::to_string(fmt::join(result.body->parts, "")),
                                       protocol::Format::json);
}

}  // namespace eurekapeer::node
