#pragma once

#include "operator/kube/api.h"
#include "operator/peers/delivered_config.h"
#include "operator/resources/peer_set.h"

// Converts `spec.links` and `spec.declared` to registry settings.
namespace eurekapeer::peers {

// Returns the settings for `link`, an entry of `spec.links`, with the URI and CA from its Secret.
SpecResult<Properties> build_link_settings(const kube::Api& api, const std::string& ns,
                                           const Json& link);

// Returns the settings for `link` with the URI and CA in `delivered_config`, if it has them.
std::optional<Properties> restore_link_settings(const DeliveredConfig& delivered_config,
                                                const Json& link);

// Returns the settings for `declaration`, an entry of `spec.declared`.
SpecResult<Properties> build_declared_settings(const Json& declaration);

}  // namespace eurekapeer::peers
