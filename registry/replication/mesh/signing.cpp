#include "registry/replication/mesh/signing.h"

#include <algorithm>

#include "registry/base/crypto.h"
#include "registry/base/text.h"

namespace eurekapeer::replication {

std::string Signer::sign_body(MessageDirection direction, std::string_view body) const {
  std::string signature;
  for (const std::string_view active_secret : {secret, previous_secret}) {
    if (active_secret.empty()) continue;
    std::string hmac_key = direction == MessageDirection::request ? "request:" : "reply:";
    signature += (signature.empty() ? "" : ",") +
                 base::compute_hmac_sha256(hmac_key.append(active_secret), body);
  }
  return signature;
}

bool Signer::verify_signature(MessageDirection direction, std::string_view body,
                              std::string_view signature) const {
  if (signature.empty()) return false;
  const std::string expected_signature = sign_body(direction, body);
  const auto expected_hmacs = text::split_nonempty(expected_signature, ',');
  return std::ranges::find_first_of(expected_hmacs, text::split_nonempty(signature, ','),
                                    base::is_equal_constant_time) != expected_hmacs.end();
}

}  // namespace eurekapeer::replication
