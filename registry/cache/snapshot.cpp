#include "registry/cache/snapshot.h"

namespace eurekapeer::cache {

bool Snapshot::is_cheap_to_encode(Encoding encoding) const {
  constexpr std::size_t kMaxPackedBytes =
      64'000;  // The packed size is a third of the encoded size.
  std::size_t pending_bytes = 0;
  std::string_view previous_app;
  for (const auto& page : pages) {
    if (!page->has_chunk(encoding, previous_app)) {
      for (const auto& record : page->records) pending_bytes += record->instance.get_bytes().size();
      if (pending_bytes > kMaxPackedBytes) return false;
    }
    previous_app = page->get_last_app();
  }
  return true;
}

BodyPtr Snapshot::encode_body(Encoding encoding) const {
  auto body = std::make_shared<ResponseBody>();
  body->chunks.reserve(pages.size());
  std::string_view previous_app;
  for (const auto& page : pages) {
    body->chunks.push_back(page->get_or_encode_chunk(encoding, previous_app));
    previous_app = page->get_last_app();
  }
  body->head = encode_list_prefix(encoding.layout, summary);
  body->tail = encode_list_suffix(encoding.layout, summary);
  if (encoding.is_gzip) {
    GzipFrame frame;
    body->head = frame.encode_header(body->head);
    for (const EncodedChunkPtr& chunk : body->chunks) frame.add_checksum(chunk->checksum);
    body->tail = frame.encode_trailer(body->tail);
  }
  body->parts.reserve(pages.size() + 2);
  body->parts.emplace_back(body->head);
  for (const EncodedChunkPtr& chunk : body->chunks) body->parts.emplace_back(chunk->bytes);
  body->parts.emplace_back(body->tail);
  for (const std::string_view part : body->parts) body->size_bytes += part.size();
  return body;
}

}  // namespace eurekapeer::cache
