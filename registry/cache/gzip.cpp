#include "registry/cache/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <new>

namespace eurekapeer::cache {
namespace {

// For lists, `kCompressionLevel` is faster and gives smaller output than the default of 6.
constexpr int kCompressionLevel = 5;

const Bytef* to_zlib_bytes(std::string_view text) {
  return reinterpret_cast<const Bytef*>(text.data());
}

// Initializing zlib costs more than compressing a small part, so each thread reuses its stream.
struct Deflater : z_stream {
  Deflater() : z_stream{} {
    if (deflateInit2(this, kCompressionLevel, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) !=
        Z_OK) {
      throw std::bad_alloc();
    }
  }
  ~Deflater() { deflateEnd(this); }
  Deflater(const Deflater&) = delete;
  Deflater& operator=(const Deflater&) = delete;
};

void append_little_endian(std::string& output, std::size_t value, int byte_count) {
  for (int i = 0; i < byte_count; ++i) output += static_cast<char>(value >> (8 * i));
}

// Appends `plain_text` as a non-compressed block (RFC 1951, section 3.2.4).
void append_stored_block(std::string& output, std::string_view plain_text, bool is_last) {
  output += static_cast<char>(is_last);
  append_little_endian(output, plain_text.size(), 2);
  append_little_endian(output, ~plain_text.size(), 2);
  output += plain_text;
}

}  // namespace

Checksum Checksum::from_plain_text(std::string_view plain_text) {
  return {static_cast<std::uint32_t>(crc32_z(0, to_zlib_bytes(plain_text), plain_text.size())),
          static_cast<std::uint32_t>(plain_text.size()),
          static_cast<std::uint32_t>(crc32_combine_gen(static_cast<z_off_t>(plain_text.size())))};
}

std::string deflate_part(std::string_view plain_text) {
  constexpr std::size_t kFlushMarkerBytes = 16;
  thread_local Deflater stream;
  deflateReset(&stream);
  std::string compressed_bytes(deflateBound(&stream, plain_text.size()) + kFlushMarkerBytes, '\0');
  stream.next_in = to_zlib_bytes(plain_text);
  stream.avail_in = static_cast<uInt>(plain_text.size());
  stream.next_out = reinterpret_cast<Bytef*>(compressed_bytes.data());
  stream.avail_out = static_cast<uInt>(compressed_bytes.size());
  deflate(&stream, Z_SYNC_FLUSH);
  return compressed_bytes.substr(0, stream.total_out);
}

std::string GzipFrame::encode_header(std::string_view plain_head) {
  // The RFC 1952 header has the magic number, CM = deflate, zero FLG, MTIME and XFL, and OS = Unix.
  std::string output("\x1F\x8B\x08\0\0\0\0\0\0\x03", 10);
  append_stored_block(output, plain_head, false);
  add_checksum(Checksum::from_plain_text(plain_head));
  return output;
}

void GzipFrame::add_checksum(const Checksum& part_checksum) {
  crc_ = static_cast<std::uint32_t>(
      crc32_combine_op(crc_, part_checksum.crc, part_checksum.combine_operator));
  size_ += part_checksum.size;
}

std::string GzipFrame::encode_trailer(std::string_view plain_tail) {
  std::string output;
  append_stored_block(output, plain_tail, true);
  add_checksum(Checksum::from_plain_text(plain_tail));
  append_little_endian(output, crc_, 4);
  append_little_endian(output, size_, 4);
  return output;
}

}  // namespace eurekapeer::cache
