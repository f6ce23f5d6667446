#pragma once

// This header is private to net/.

#include <fmt/chrono.h>

#include <cassert>
#include <utility>
// Boost 1.74 needs <utility> first.
#include <boost/asio/buffer.hpp>
#include <boost/beast/http/status.hpp>
#include <ctime>
#include <span>
#include <string>
#include <vector>

#include "registry/net/server/http.h"

namespace eurekapeer::net {

// Serialises a response into buffers, and tracks how many bytes have been sent.
class ResponseWriter {
 public:
  enum class ConnectionHeader { omitted, keep_alive, close };

  void start_response(Response response, ConnectionHeader connection_header, bool is_head_request) {
    assert(response.headers.empty() || response.headers.ends_with("\r\n"));
    response_ = std::move(response);
    write_head(connection_header);
    pending_buffers_.assign({boost::asio::buffer(head_)});
    if (is_head_request) return;
    enqueue_buffer(response_.body);
    if (response_.shared_body) remaining_parts_ = *response_.shared_body;
    consume_bytes(0);
  }

  // Queues the next `part` of a streamed body.
  void append_stream_data(std::string part) {
    assert(pending_buffers_.empty());
    response_.body = std::move(part);
    enqueue_buffer(response_.body);
  }

  [[nodiscard]] bool has_shared_body() const { return response_.shared_body != nullptr; }

  // Returns the buffers to send next. Empty once the response is completely sent.
  [[nodiscard]] std::span<const boost::asio::const_buffer> get_pending_buffers() const {
    return pending_buffers_;
  }

  // Returns the start of the pending data as one buffer. Otherwise Asio would use one TLS record
  // and one system call per buffer.
  [[nodiscard]] boost::asio::const_buffer prepare_tls_record() {
    assert(!pending_buffers_.empty());
    if (pending_buffers_.front().size() >= kMaxTlsRecordBytes) return pending_buffers_.front();
    tls_record_.resize(std::min(kMaxTlsRecordBytes, boost::asio::buffer_size(pending_buffers_)));
    boost::asio::buffer_copy(boost::asio::buffer(tls_record_), pending_buffers_);
    return boost::asio::buffer(tls_record_);
  }

  void consume_bytes(std::size_t byte_count) {
    auto buffer_iterator = pending_buffers_.begin();
    for (; buffer_iterator != pending_buffers_.end() && byte_count >= buffer_iterator->size();
         ++buffer_iterator)
      byte_count -= buffer_iterator->size();
    if (buffer_iterator != pending_buffers_.end()) *buffer_iterator += byte_count;
    pending_buffers_.erase(pending_buffers_.begin(), buffer_iterator);
    for (; !remaining_parts_.empty() && pending_buffers_.size() < kMaxBufferCount;
         remaining_parts_ = remaining_parts_.subspan(1)) {
      enqueue_buffer(remaining_parts_.front());
    }
    // Once `pending_buffers_` is empty, free `response_` and `tls_record_`, so that an idle
    // connection does not retain them.
    if (!pending_buffers_.empty()) return;
    std::exchange(response_, {});
    std::exchange(tls_record_, {});
  }

 private:
  // The maximum number of buffers that Asio passes to one system call. Limiting `pending_buffers_`
  // to `kMaxBufferCount` makes the memory per connection independent of the body's length.
  static constexpr std::size_t kMaxBufferCount = 64;
  static constexpr std::size_t kMaxTlsRecordBytes = 16384;

  void enqueue_buffer(std::string_view part) {
    if (!part.empty()) pending_buffers_.emplace_back(part.data(), part.size());
  }

  void write_head(ConnectionHeader connection_header) {
    namespace http = boost::beast::http;
    const auto reason = http::obsolete_reason(static_cast<http::status>(response_.status));
    head_.assign("HTTP/1.1 ").append(fmt::format_int(response_.status).c_str()).append(" ");
    head_.append(reason.data(), reason.size()).append("\r\n").append(get_date_header());
    if (response_.status != 204 && response_.status != 304 && !response_.open_stream) {
      std::size_t content_length = response_.body.size();
      if (response_.shared_body) {
        for (const std::string_view part : *response_.shared_body) content_length += part.size();
      }
      head_.append("Content-Length: ")
          .append(fmt::format_int(content_length).c_str())
          .append("\r\n");
    }
    if (!response_.content_type.empty()) {
      head_.append("Content-Type: ").append(response_.content_type).append("\r\n");
    }
    if (connection_header == ConnectionHeader::keep_alive) head_ += "Connection: keep-alive\r\n";
    if (connection_header == ConnectionHeader::close) head_ += "Connection: close\r\n";
    head_.append(response_.headers).append("\r\n");
  }

  static const std::string& get_date_header() {
    thread_local std::time_t format_time = 0;
    thread_local std::string header;
    if (const std::time_t now = std::time(nullptr); now != format_time) {
      header = fmt::format("Date: {:%a, %d %b %Y %H:%M:%S} GMT\r\n", fmt::gmtime(now));
      format_time = now;
    }
    return header;
  }

  Response response_;
  std::string head_;
  std::string tls_record_;
  std::vector<boost::asio::const_buffer> pending_buffers_;
  std::span<const std::string_view>
      remaining_parts_;  // Parts of the shared body that are not yet queued.
};

}  // namespace eurekapeer::net
