#include "registry/net/server/http.h"

#include "registry/base/text.h"

namespace eurekapeer::net {

std::string_view Request::get_header(std::string_view name) const {
  for (const auto& [key, value] : headers) {
    if (key.size() == name.size() && text::is_equal_ignoring_case(key, name)) return value;
  }
  return {};
}

Response Response::make_text(int status, std::string message) {
  return {.status = status, .content_type = "text/plain;charset=UTF-8", .body = std::move(message)};
}

Response Response::make_connection_limit_error(std::size_t max_connections) {
  return make_text(429, "too many connections (eurekapeer.limits.connections): the limit is " +
                            std::to_string(max_connections) +
                            ", unless the open file limit is lower");
}

Response Response::make_deferred(std::function<Response()> handler, WorkerPool pool) {
  return {.deferred_handler = std::move(handler), .pool = pool};
}

}  // namespace eurekapeer::net
