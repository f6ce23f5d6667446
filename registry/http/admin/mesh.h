#pragma once

#include <expected>

#include "registry/http/context.h"
#include "registry/replication/mesh/signing.h"

namespace eurekapeer::http {

// Authorizes a request from a eurekapeer peer; a valid signature replaces a login. Returns whether
// the request is signed by a mesh member, or the error response.
std::expected<bool, net::Response> authorize_peer(const RequestContext& context);
net::Response make_peer_response(const RequestContext& context, bool is_member, std::string body);

// Throws protocol::MalformedInput if the request body is not a valid mesh message.
net::Response handle_mesh_message(const RequestContext& context);

inline replication::Signer make_signer(const settings::Settings& settings) {
  return {settings.peers.mesh_secret, settings.peers.previous_mesh_secret};
}

}  // namespace eurekapeer::http
