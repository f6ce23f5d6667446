#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "registry/protocol/instance.h"
#include "registry/protocol/writer.h"

namespace eurekapeer::protocol {

// Encodes a complete document: the response for one instance, or a registration.
std::string encode_instance(const Instance& instance, Format format);

// Writes only the fields of `instance`, inside an element that is already open in `writer`.
void write_fields(DocumentWriter& writer, const Instance& instance);

// A list response consists of a prefix, any number of chunks, and a suffix, which can be encoded
// separately.
struct ListLayout {
  OutputStyle style;
  bool is_single_app = false;  // The root is `application`, not `applications`.

  bool operator==(const ListLayout&) const = default;
};

struct ListSummary {
  std::int64_t version = 1;
  std::string hash;
  bool is_empty = true;
};

std::string encode_list_prefix(ListLayout layout, const ListSummary& summary);
std::string encode_list_suffix(ListLayout layout, const ListSummary& summary);

// Encodes a contiguous range of a list's instances. The instances of one app must be adjacent.
class ChunkEncoder {
 public:
  // `previous_app` is the app of the last instance before this chunk, or empty if there is none.
  ChunkEncoder(std::string& output, ListLayout layout, std::string_view previous_app);

  void add_instance(const Instance& instance);

 private:
  DocumentWriter writer_;
  ListLayout layout_;
  std::string current_app_;
};

}  // namespace eurekapeer::protocol
