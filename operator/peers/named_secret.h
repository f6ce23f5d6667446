#pragma once

#include "operator/kube/api.h"
#include "operator/resources/peer_set.h"

// Reads Secrets that a resource references. Each Secret must have the label
// `eurekapeer.io/use=true`, or else any author of a resource could read any Secret with the
// operator's permissions. All errors have the reason SecretUnusable.
namespace eurekapeer::peers {

// Returns an error with the message "Secret `secret_name` `detail`".
std::unexpected<SpecError> make_secret_error(std::string_view secret_name, std::string_view detail);

// Returns the Secret's data with each value trimmed of whitespace, such as the newline that `echo`
// adds.
SpecResult<Properties> read_named_secret(const kube::Api& api, const kube::ObjectKey& key);

// Fails unless all `values` are UTF-8. Pass only the values that are written to a settings file,
// since the Secret's other values may be binary.
SpecResult<void> validate_utf8(const std::string& secret_name, const Properties& values);

// Fails unless `pem` is empty or contains valid PEM certificates.
SpecResult<void> validate_ca_certificates(const std::string& secret_name, const std::string& pem);

// Validates the TLS Secret of `set`, and returns its `ca.crt`, or its `tls.crt` if `ca.crt` is
// empty. Returns an empty string if `set` has no TLS.
SpecResult<std::string> read_ca_certificates(const kube::Api& api, const PeerSet& set);

}  // namespace eurekapeer::peers
