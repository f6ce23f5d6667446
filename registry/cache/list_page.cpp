#include "registry/cache/list_page.h"

namespace eurekapeer::cache {

EncodedChunkPtr ListPage::get_or_encode_chunk(Encoding encoding,
                                              std::string_view previous_app) const {
  // The lock covers the encoding, so that concurrent readers encode a chunk only once.
  const std::scoped_lock lock(mutex_);
  auto& cached_chunk = find_or_add_slot(encoding, previous_app);
  if (EncodedChunkPtr chunk = cached_chunk.lock()) return chunk;

  std::string plain_text;
  plain_text.reserve(records.size() * 1500);
  protocol::ChunkEncoder encoder(plain_text, encoding.layout, previous_app);
  protocol::Instance instance;
  for (const RecordPtr& record : records) {
    record->unpack_into(instance);
    encoder.add_instance(instance);
  }
  auto chunk = encoding.is_gzip
                   ? std::make_shared<const EncodedChunk>(deflate_part(plain_text),
                                                          Checksum::from_plain_text(plain_text))
                   : std::make_shared<const EncodedChunk>(plain_text);
  cached_chunk = chunk;
  return chunk;
}

bool ListPage::has_chunk(Encoding encoding, std::string_view previous_app) const {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  return lock && !find_or_add_slot(encoding, previous_app).expired();
}

std::weak_ptr<const EncodedChunk>& ListPage::find_or_add_slot(Encoding encoding,
                                                              std::string_view previous_app) const {
  AppTransition transition = AppTransition::none;
  if (!previous_app.empty()) {
    transition = previous_app == records.front()->instance.get_key().first
                     ? AppTransition::same_app
                     : AppTransition::other_app;
  }
  for (ChunkSlot& slot : slots_) {
    if (slot.encoding == encoding && slot.transition == transition) return slot.chunk;
  }
  return slots_.emplace_back(ChunkSlot{encoding, transition, {}}).chunk;
}

}  // namespace eurekapeer::cache
