#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "registry/cache/gzip.h"
#include "registry/core/record.h"
#include "registry/protocol/encode.h"

namespace eurekapeer::cache {

using core::RecordPtr;

struct Encoding {
  protocol::ListLayout layout;
  bool is_gzip = false;

  bool operator==(const Encoding&) const = default;
};

// The bytes of a `ListPage` in one `Encoding`.
struct EncodedChunk {
  explicit EncodedChunk(std::string content, Checksum plain_checksum = {})
      : bytes(std::move(content)), checksum(plain_checksum) {
    total_allocated_bytes += bytes.size();
  }
  ~EncodedChunk() { total_allocated_bytes -= bytes.size(); }
  EncodedChunk(const EncodedChunk&) = delete;
  EncodedChunk& operator=(const EncodedChunk&) = delete;

  // The size of all chunks, including those referenced only by a slow reader.
  static inline std::atomic<std::size_t> total_allocated_bytes = 0;

  const std::string bytes;
  const Checksum checksum;  // Checksum of the plain text, if `bytes` is compressed.
};

using EncodedChunkPtr = std::shared_ptr<const EncodedChunk>;

// A range of consecutive records in a list. Once shared with a reader it is immutable, and any
// thread may request its chunks. A chunk is cached only while a response references it.
class ListPage {
 public:
  explicit ListPage(std::vector<RecordPtr> initial_records) : records(std::move(initial_records)) {}

  // The chunk begins by closing or continuing `previous_app`, which is empty if no app precedes the
  // page.
  [[nodiscard]] EncodedChunkPtr get_or_encode_chunk(Encoding encoding,
                                                    std::string_view previous_app) const;

  // Returns whether the chunk is cached. Returns false without blocking if `mutex_` is locked.
  [[nodiscard]] bool has_chunk(Encoding encoding, std::string_view previous_app) const;

  [[nodiscard]] std::string_view get_last_app() const {
    return records.back()->instance.get_key().first;
  }

  std::vector<RecordPtr> records;  // `records` is never empty.
  bool is_shared = false;

 private:
  enum class AppTransition { none, same_app, other_app };

  struct ChunkSlot {
    Encoding encoding;
    AppTransition transition;
    std::weak_ptr<const EncodedChunk> chunk;
  };

  std::weak_ptr<const EncodedChunk>& find_or_add_slot(Encoding encoding,
                                                      std::string_view previous_app) const;

  mutable std::mutex mutex_;
  mutable std::vector<ChunkSlot> slots_;
};

}  // namespace eurekapeer::cache
