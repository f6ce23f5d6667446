#pragma once

#include "operator/kube/api.h"
#include "registry/base/crypto.h"
#include "registry/base/log.h"

namespace eurekapeer::peers {

// Sets the `eurekapeer.io/refresh` annotation on `pod`, so that the kubelet updates its mounted
// files immediately instead of at the next periodic sync.
inline void refresh_pod_files(const kube::Api& api, const kube::ObjectKey& pod) try {
  kube::Json patch;
  patch["metadata"]["annotations"]["eurekapeer.io/refresh"] = base::generate_token(4);
  api.patch_object(kube::kPod, pod, patch);
} catch (const kube::ApiError& error) {
  if (error.status != 404)
    base::log_warning("Cannot refresh the mounted files of pod {}: {}", pod.to_string(),
                      error.what());
}

}  // namespace eurekapeer::peers
