#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace eurekapeer::kube {

// Splits a stream into lines, regardless of chunk boundaries.
class LineSplitter {
 public:
  explicit LineSplitter(std::size_t max_line_bytes) : max_line_bytes_(max_line_bytes) {}

  // Passes each non-empty line that `chunk` completes to `visitor`. Throws std::length_error if a
  // line exceeds `max_line_bytes`.
  void feed_chunk(std::string_view chunk, const auto& visitor) {
    while (true) {
      const std::size_t newline_index = chunk.find('\n');
      line_ += chunk.substr(0, newline_index);
      if (line_.size() > max_line_bytes_)
        throw std::length_error("stream line exceeds " + std::to_string(max_line_bytes_) +
                                " bytes");
      if (newline_index == std::string_view::npos) return;
      chunk.remove_prefix(newline_index + 1);
      if (!line_.empty()) visitor(std::string_view(line_));
      line_.clear();
    }
  }

 private:
  std::size_t max_line_bytes_;
  std::string line_;
};

}  // namespace eurekapeer::kube
