// An LD_PRELOAD library that adds the seconds in a shared file to CLOCK_REALTIME, which Linux time
// namespaces do not cover.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <ctime>

namespace {

const volatile std::int64_t* map_offset() {
  const int descriptor = open("/dev/shm/clock-offset", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (ftruncate(descriptor, sizeof(std::int64_t)) != 0) _exit(1);
  return static_cast<std::int64_t*>(
      mmap(nullptr, sizeof(std::int64_t), PROT_READ, MAP_SHARED, descriptor, 0));
}

}  // namespace

extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  static const auto real_clock_gettime =
      reinterpret_cast<decltype(&clock_gettime)>(dlsym(RTLD_NEXT, "clock_gettime"));
  static const auto* offset = map_offset();
  const int result = real_clock_gettime(clock, time);
  if (clock == CLOCK_REALTIME) time->tv_sec += *offset;
  return result;
}
