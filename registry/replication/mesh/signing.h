#pragma once

#include <string>
#include <string_view>

namespace eurekapeer::replication {

// Between mesh members, `kSignatureHeader` contains the body's signature in requests and replies.
inline constexpr std::string_view kSignatureHeader = "x-eurekapeer-signature";

enum class MessageDirection { request, reply };

// Mesh members authenticate each other by signing their messages. A signature has one HMAC for each
// configured secret, so two members need only one secret in common.
struct Signer {
  std::string_view secret;  // Either secret may be empty.
  std::string_view previous_secret;

  [[nodiscard]] std::string sign_body(MessageDirection direction, std::string_view body) const;
  [[nodiscard]] bool verify_signature(MessageDirection direction, std::string_view body,
                                      std::string_view signature) const;
};

}  // namespace eurekapeer::replication
