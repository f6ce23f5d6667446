#include "registry/server/memory_guard.h"

#include "registry/base/process.h"

namespace eurekapeer::server {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMinReleaseBytes = std::size_t{4} << 20;

}  // namespace

MemoryGuard::MemoryGuard(node::Node& node, net::HttpServer& http_server,
                         std::size_t max_stalled_bytes)
    : node_(node),
      http_server_(http_server),
      max_stalled_bytes_(max_stalled_bytes),
      checker_([this] {
        check_memory();
        return 1000ms;
      }) {}

void MemoryGuard::check_memory() {
  const auto [entry_bytes, cached_bytes] = node_.get_memory_usage();
  const std::size_t chunk_bytes = cache::EncodedChunk::total_allocated_bytes;
  if (chunk_bytes > cached_bytes + std::max(cached_bytes, max_stalled_bytes_))
    http_server_.close_slowest_readers();

  // Releasing memory blocks allocating threads, so release_free_memory() is deferred until
  // `total_bytes` stops decreasing.
  const std::size_t total_bytes = entry_bytes + chunk_bytes;
  const bool is_decreasing =
      total_bytes + kMinReleaseBytes / 4 < std::exchange(last_bytes_, total_bytes);
  peak_bytes_ = std::max(peak_bytes_, total_bytes);
  if (is_decreasing || peak_bytes_ - total_bytes < std::max(kMinReleaseBytes, peak_bytes_ / 5))
    return;
  base::release_free_memory();
  peak_bytes_ = total_bytes;
}

}  // namespace eurekapeer::server
