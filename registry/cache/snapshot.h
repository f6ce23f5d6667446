#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "registry/cache/paged_list.h"

namespace eurekapeer::cache {

// An encoded response: `parts` to send in order, and the buffers that they point to.
struct ResponseBody {
  std::vector<std::string_view> parts;
  std::size_t size_bytes = 0;
  std::string head;
  std::vector<EncodedChunkPtr> chunks;
  std::string tail;
};

using BodyPtr = std::shared_ptr<const ResponseBody>;

// An immutable snapshot of a list. Any thread may read it.
struct Snapshot {
  Pages pages;
  protocol::ListSummary summary;

  // Returns whether the pages without a cached chunk total at most `kMaxPackedBytes`, which takes
  // about 1 ms to encode.
  [[nodiscard]] bool is_cheap_to_encode(Encoding encoding) const;

  [[nodiscard]] BodyPtr encode_body(Encoding encoding) const;
};

}  // namespace eurekapeer::cache
