#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

namespace eurekapeer::base {

// A value that is replaced rarely and read by many threads, as in read-copy-update. Each thread
// caches the version that it last read, so readers share neither a lock nor a reference count.
template <class T>
class RcuValue {
 public:
  using Pointer = std::shared_ptr<const T>;

  explicit RcuValue(Pointer value) { set_value(std::move(value)); }

  void set_value(Pointer value) {
    static std::atomic<std::uint64_t> version_counter = 0;
    const std::scoped_lock lock(mutex_);
    value_ = std::move(value);
    version_ = ++version_counter;
  }

  [[nodiscard]] Pointer get() const {
    thread_local std::uint64_t cached_version = 0;
    thread_local Pointer cached_value;
    if (cached_version != version_) {
      const std::scoped_lock lock(mutex_);
      cached_version = version_;
      cached_value = Pointer(std::make_shared<Pointer>(value_), value_.get());
    }
    return cached_value;
  }

 private:
  mutable std::mutex mutex_;
  Pointer value_;
  // `version_` is unique across all RcuValue<T> objects.
  std::atomic<std::uint64_t> version_ = 0;
};

}  // namespace eurekapeer::base
