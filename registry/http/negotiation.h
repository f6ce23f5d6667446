#pragma once

#include <optional>

#include "registry/net/server/http.h"
#include "registry/protocol/writer.h"

namespace eurekapeer::http {

// Selects the format from the Accept header, preferring XML. Returns nullopt if neither XML nor
// JSON is acceptable.
std::optional<protocol::Format> negotiate_reply_format(const net::Request& request);

// Like negotiate_reply_format(), but selects JSON if the Accept header contains "json", as the
// stock server does.
std::optional<protocol::OutputStyle> negotiate_list_style(const net::Request& request);

bool is_gzip_accepted(const net::Request& request);

// Returns the format in the Content-Type header, or nullopt if the media type is neither JSON nor
// XML.
std::optional<protocol::Format> get_body_format(const net::Request& request);

}  // namespace eurekapeer::http
