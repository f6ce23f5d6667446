#pragma once

#include <cstdint>
#include <mutex>

namespace eurekapeer::net {

// Counts the bytes received on a socket that another component reads. Thread-safe.
class SocketMeter {
 public:
  SocketMeter() = default;
  ~SocketMeter() { attach_socket(-1); }
  SocketMeter(const SocketMeter&) = delete;
  SocketMeter& operator=(const SocketMeter&) = delete;

  // Resets the byte count and starts measuring `socket`. If `socket` is -1, detaches the meter.
  void attach_socket(int socket);
  [[nodiscard]] std::uint64_t get_received_bytes() const;

 private:
  mutable std::mutex mutex_;
  int socket_ = -1;  // A duplicate descriptor, as the reader may close the original at any time.
  std::uint64_t baseline_bytes_ = 0;
};

}  // namespace eurekapeer::net
