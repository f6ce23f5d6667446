#include "registry/net/client/socket_meter.h"

#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

namespace eurekapeer::net {
namespace {

std::uint64_t query_received_bytes(int socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  return getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 ? info.tcpi_bytes_received
                                                                      : 0;
}

}  // namespace

void SocketMeter::attach_socket(int socket) {
  const std::scoped_lock lock(mutex_);
  if (socket_ >= 0) close(socket_);
  socket_ = socket >= 0 ? fcntl(socket, F_DUPFD_CLOEXEC, 0) : -1;
  baseline_bytes_ = socket_ >= 0 ? query_received_bytes(socket_) : 0;
}

std::uint64_t SocketMeter::get_received_bytes() const {
  const std::scoped_lock lock(mutex_);
  return std::max(query_received_bytes(socket_), baseline_bytes_) - baseline_bytes_;
}

}  // namespace eurekapeer::net
