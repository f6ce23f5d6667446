#pragma once

// This header is private to net/, because Beast's headers increase the compile time.

#include <utility>
// Boost 1.74 needs <utility> first.
#include <boost/beast/http/basic_parser.hpp>
#include <string>
#include <vector>

#include "registry/base/text.h"
#include "registry/net/server/http.h"

namespace eurekapeer::net {

// The bytes of a request. It is reused across parsers, so that a connection allocates only once.
struct RequestBuffer {
  // `head` stores the method, the target, and then each header's name and value.
  std::string head;
  std::vector<std::size_t> end_offsets;  // The end offset of each token in `head`.
  std::string body;
  bool is_http_1_0 = false;
  bool expects_continue = false;

  void append_token(boost::beast::string_view token) {
    head.append(token.data(), token.size());
    end_offsets.push_back(head.size());
  }

  void clear() {
    head.clear();
    end_offsets.clear();
    std::string().swap(body);
    expects_continue = false;
  }

  void populate_request(Request& request) const {
    const auto get_token = [this](std::size_t i) {
      const std::size_t start_offset = i == 0 ? 0 : end_offsets[i - 1];
      return std::string_view(head).substr(start_offset, end_offsets[i] - start_offset);
    };
    request.method = get_token(0);
    std::tie(request.path, request.query) = text::split_once(get_token(1), '?');
    // A request through a proxy may have an absolute URL as its target.
    if (const auto scheme_end = request.path.find("://");
        !request.path.starts_with('/') && scheme_end != std::string_view::npos) {
      request.path = text::split_once(request.path.substr(scheme_end + 3), '/').second;
    }
    request.headers.clear();
    for (std::size_t i = 2; i < end_offsets.size(); i += 2) {
      request.headers.emplace_back(get_token(i), get_token(i + 1));
    }
    request.body = body;
  }
};

// Beast's parser, without its field container, which allocates for each header.
class RequestParser final : public boost::beast::http::basic_parser<true> {
 public:
  explicit RequestParser(RequestBuffer& buffer) : buffer_(buffer) { buffer_.clear(); }

 private:
  using StringView = boost::beast::string_view;
  using ParseError = boost::beast::error_code;

  void on_request_impl(boost::beast::http::verb /*verb*/, StringView method, StringView target,
                       int version, ParseError& /*error*/) override {
    buffer_.append_token(method);
    buffer_.append_token(target);
    buffer_.is_http_1_0 = version == 10;
  }

  void on_field_impl(boost::beast::http::field field, StringView name, StringView value,
                     ParseError& /*error*/) override {
    if (is_header_done()) return;  // Ignores trailer fields.
    buffer_.append_token(name);
    buffer_.append_token(value);
    buffer_.expects_continue |= field == boost::beast::http::field::expect;
  }

  std::size_t on_body_impl(StringView body, ParseError& /*error*/) override {
    buffer_.body.append(body.data(), body.size());
    return body.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*remaining_bytes*/, StringView body,
                                 ParseError& error) override {
    return on_body_impl(body, error);
  }

  void on_response_impl(int /*code*/, StringView /*reason*/, int /*version*/,
                        ParseError& /*error*/) override {}
  void on_header_impl(ParseError& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*size*/,
                         ParseError& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, StringView /*extensions*/,
                            ParseError& /*error*/) override {}
  void on_finish_impl(ParseError& /*error*/) override {}

  RequestBuffer& buffer_;
};

}  // namespace eurekapeer::net
