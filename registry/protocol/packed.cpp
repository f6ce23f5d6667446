#include "registry/protocol/packed.h"

#include <span>

#include "registry/base/unicode.h"
#include "registry/protocol/decode.h"
#include "registry/protocol/fields.h"
#include "registry/protocol/view_filter.h"

// The packed form stores `app` and `id`, the `HeaderFields`, and then the fields that only an
// encoder reads.
namespace eurekapeer::protocol {
namespace {

constexpr auto kBodyTextFields = std::span(kTextFields).subspan(5);

void write_map(ByteWriter& writer, const Metadata& metadata) {
  writer.write_number(metadata.size());
  for (const auto& [key, value] : metadata) {
    writer.write_text(key);
    writer.write_text(value);
  }
}

void read_map(ByteReader& reader, Metadata& metadata) {
  metadata.clear();
  for (auto remaining_count = reader.read_count(); remaining_count > 0; --remaining_count) {
    const std::string_view key = reader.read_text();
    metadata.emplace_hint(metadata.end(), key, reader.read_text());
  }
}

PackedInstance::HeaderFields read_header_fields(ByteReader& reader) {
  return {.status = reader.read_number(Status::up),
          .last_dirty_timestamp = reader.read_number(kMaxTimestamp),
          .renewal_seconds = reader.read_number<std::int32_t>(),
          .lease_seconds = reader.read_number<std::int32_t>(),
          .is_bridged = reader.read_number<bool>(),
          .ip = reader.read_text(),
          .vip = reader.read_text(),
          .secure_vip = reader.read_text()};
}

void validate_text_fields(const Instance& instance) {
  bool is_valid = true;
  for (const TextField& field : kTextFields)
    is_valid &= unicode::is_valid_utf8(instance.*field.member);
  for (const Metadata* metadata : {&instance.amazon_metadata, &instance.metadata}) {
    for (const auto& [key, value] : *metadata) {
      is_valid &=
          unicode::is_valid_utf8(key) && unicode::is_valid_utf8(value) && is_metadata_key(key);
    }
  }
  if (!is_valid) throw MalformedInput("instance contains invalid UTF-8 or a reserved metadata key");
}

}  // namespace

PackedInstance::PackedInstance(const Instance& instance) {
  std::string buffer;
  buffer.reserve(1000);
  ByteWriter writer(buffer);
  writer.write_text(instance.app);
  writer.write_text(instance.id);
  writer.write_number(instance.server_fields.status);
  writer.write_number(instance.last_dirty_timestamp);
  writer.write_number(instance.renewal_seconds);
  writer.write_number(instance.lease_seconds);
  writer.write_number(instance.metadata.contains(kBridgeKey));
  for (const TextField& field : std::span(kTextFields).subspan(2)) {
    writer.write_text(instance.*field.member);
  }
  for (const Port& port : {instance.port, instance.secure_port}) {
    writer.write_number(port.number);
    writer.write_number(port.is_enabled);
  }
  writer.write_number(static_cast<std::uint32_t>(instance.country_id));
  writer.write_number(instance.data_center);
  write_map(writer, instance.amazon_metadata);
  write_map(writer, instance.metadata);
  bytes_ = buffer;
}

PackedInstance PackedInstance::make_stub(InstanceKeyView key) {
  return PackedInstance({.app = std::string(key.first), .id = std::string(key.second)});
}

PackedInstance PackedInstance::from_bytes(std::string_view bytes) {
  PackedInstance packed_instance;
  packed_instance.bytes_ = bytes;
  thread_local Instance instance;
  packed_instance.unpack_into(instance);
  if (!packed_instance.is_stub()) {
    validate_names(instance);
    validate_text_fields(instance);
  }
  return packed_instance;
}

PackedInstance PackedInstance::to_tombstone() const {
  thread_local Instance instance;
  unpack_into(instance);
  for (const TextField& field : kBodyTextFields) {
    if (field.member != &Instance::host_name) (instance.*field.member).clear();
  }
  std::erase_if(instance.metadata,
                [](const auto& metadata_entry) { return metadata_entry.first != kNetworkKey; });
  // Java clients derive an instance's region from its zone.
  std::erase_if(instance.amazon_metadata, [](const auto& metadata_entry) {
    return metadata_entry.first != "availability-zone" && metadata_entry.first != "instance-id";
  });
  return PackedInstance(instance);
}

PackedInstance::HeaderFields PackedInstance::get_header_fields() const {
  ByteReader reader(bytes_);
  reader.read_text();
  reader.read_text();
  return read_header_fields(reader);
}

std::string_view PackedInstance::get_metadata(std::string_view key) const {
  ByteReader reader(bytes_);
  reader.read_text();
  reader.read_text();
  read_header_fields(reader);
  for (std::size_t i = 0; i < kBodyTextFields.size(); ++i) reader.read_text();
  // The numeric fields are `number` and `is_enabled` of both ports, `country_id` and `data_center`.
  constexpr int kNumericFieldCount = 6;
  for (int i = 0; i < kNumericFieldCount; ++i) reader.read_number();
  for (auto remaining_count = 2 * reader.read_count(); remaining_count > 0; --remaining_count)
    reader.read_text();
  for (auto remaining_count = reader.read_count(); remaining_count > 0; --remaining_count) {
    const bool is_match = reader.read_text() == key;
    const std::string_view value = reader.read_text();
    if (is_match) return value;
  }
  return {};
}

void PackedInstance::unpack_into(Instance& instance) const {
  ByteReader reader(bytes_);
  instance.app = reader.read_text();
  instance.id = reader.read_text();
  const HeaderFields header_fields = read_header_fields(reader);
  instance.server_fields = {.status = header_fields.status};
  instance.last_dirty_timestamp = header_fields.last_dirty_timestamp;
  instance.renewal_seconds = header_fields.renewal_seconds;
  instance.lease_seconds = header_fields.lease_seconds;
  instance.ip = header_fields.ip;
  instance.vip = header_fields.vip;
  instance.secure_vip = header_fields.secure_vip;
  for (const TextField& field : kBodyTextFields) instance.*field.member = reader.read_text();
  for (Port* port : {&instance.port, &instance.secure_port}) {
    *port = {reader.read_number<std::uint16_t>(), reader.read_number<bool>()};
  }
  instance.country_id = static_cast<std::int32_t>(reader.read_number<std::uint32_t>());
  instance.data_center = reader.read_number(DataCenter::amazon);
  read_map(reader, instance.amazon_metadata);
  read_map(reader, instance.metadata);
}

Instance PackedInstance::to_instance() const {
  Instance instance;
  unpack_into(instance);
  return instance;
}

}  // namespace eurekapeer::protocol
