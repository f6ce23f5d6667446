#include "registry/replication/mesh/message.h"

#include <fmt/format.h>

#include "registry/base/text.h"
#include "registry/base/unicode.h"
#include "registry/core/instance_table.h"
#include "registry/protocol/bytes.h"
#include "registry/protocol/decode.h"

// A message consists of a base part and an extension. The extension has one block for the message
// and one for each state. Each block is length-prefixed, so that later versions can append fields.

namespace eurekapeer::replication {
namespace {

using core::HlcTimestamp;
using protocol::ByteReader;
using protocol::ByteWriter;

constexpr auto kBucketCount = static_cast<std::uint32_t>(core::InstanceTable::kBucketCount);

// `kMaxHlcTimestamp` is low enough that arithmetic on timestamps cannot overflow.
constexpr HlcTimestamp kMaxHlcTimestamp = protocol::kMaxTimestamp * 1000;

// `kMaxListLength` is far above any valid length. An empty item is 2 bytes on the wire, but 64
// bytes in memory.
constexpr std::size_t kMaxListLength = 250'000;

void write_value(ByteWriter& writer, std::uint64_t number) {
  writer.write_number(number);
}

void write_value(ByteWriter& writer, const MessageHeader& header) {
  writer.write_number(header.id);
  writer.write_number(header.start_time);
  writer.write_number(header.clock.time);
  writer.write_number(header.phase);
  writer.write_number(header.instance_count);
  writer.write_number(header.restart_state.remaining_window.count());
  writer.write_number(header.restart_state.is_waiting);
  writer.write_number(header.restart_state.has_served_full_list);
  writer.write_number(header.preservation_end_timestamp);
}

MessageHeader read_header(ByteReader& reader) {
  return {reader.read_number(),
          reader.read_number(protocol::kMaxTimestamp),
          {reader.read_number(kMaxHlcTimestamp /
                              2)},  // The local clock adopts `clock.time` and must not overflow.
          reader.read_number(StartupPhase::serving),
          reader.read_number<std::size_t>(),
          {core::Duration(reader.read_number(kMaxHlcTimestamp)), reader.read_number<bool>(),
           reader.read_number<bool>()},
          reader.read_number(kMaxHlcTimestamp)};
}

bool is_edited(const core::ReplicatedState& state) {
  return !state.admin_state.edits.empty() && !state.registration.is_cancelled;
}

void write_value(ByteWriter& writer, const core::ReplicatedState& state) {
  const core::VersionedRegistration& registration = state.registration;
  const core::StateVersions versions(registration.edit_timestamp, state.admin_state,
                                     state.admin_state.clear_timestamp);
  if (is_edited(state)) {
    writer.write_text(
        protocol::PackedInstance(apply_metadata_edits(registration, state.admin_state))
            .get_bytes());
  } else {
    writer.write_text(registration.instance.get_bytes());
  }
  writer.write_number(registration.timestamp);
  writer.write_number(versions.edit_timestamp);
  writer.write_number(registration.is_cancelled);
  writer.write_number(registration.registration_time);
  writer.write_text(registration.principal.address_and_user);
  writer.write_number(versions.override_timestamp);
  writer.write_number(state.admin_state.override.kind);
  writer.write_number(state.admin_state.override.status);
  writer.write_number(state.last_heartbeat_timestamp);
  writer.write_number(state.change_timestamp);
}

core::ReplicatedState read_state(ByteReader& reader) {
  return {{protocol::PackedInstance::from_bytes(reader.read_text()),
           reader.read_number(kMaxHlcTimestamp),
           reader.read_number(kMaxHlcTimestamp),
           reader.read_number<bool>(),
           reader.read_number(protocol::kMaxTimestamp),
           {std::string(reader.read_text())}},
          {{reader.read_number(kMaxHlcTimestamp), reader.read_number(core::Override::Kind::reset),
            reader.read_number(core::Status::up)}},
          reader.read_number(kMaxHlcTimestamp),
          reader.read_number(kMaxHlcTimestamp)};
}

void write_value(ByteWriter& writer, const core::InstanceKey& key) {
  writer.write_text(key.first);
  writer.write_text(key.second);
}

core::InstanceKey read_key(ByteReader& reader) {
  return {std::string(reader.read_text()), std::string(reader.read_text())};
}

void write_value(ByteWriter& writer, const HeartbeatUpdate& update) {
  write_value(writer, update.key);
  writer.write_number(update.last_heartbeat_time);
}

void write_value(ByteWriter& writer, const BucketSummary& summary);

void write_value(ByteWriter& writer, const EmptyApp& app) {
  writer.write_text(app.name);
  writer.write_number(app.age.count());
}

template <class T>
void write_value(ByteWriter& writer, const std::vector<T>& items) {
  writer.write_number(items.size());
  for (const T& item : items) write_value(writer, item);
}

template <class T>
void write_value(ByteWriter& writer, const std::optional<T>& item) {
  writer.write_number(item.has_value());
  if (item) writer.write_number(*item);
}

void write_value(ByteWriter& writer, const BucketSummary& summary) {
  writer.write_number(summary.bucket);
  write_value(writer, summary.fingerprints);
}

template <class ReadItem>
auto read_list(ByteReader& reader, ReadItem read_item) {
  std::vector<std::invoke_result_t<ReadItem, ByteReader&>> items;
  auto remaining_count = reader.read_count();
  if (remaining_count > kMaxListLength)
    throw protocol::MalformedInput(
        fmt::format("invalid peer message: a list has {} items; the limit is {}", remaining_count,
                    kMaxListLength));
  for (; remaining_count > 0; --remaining_count) items.push_back(read_item(reader));
  return items;
}

std::vector<std::uint64_t> read_numbers(ByteReader& reader) {
  return read_list(reader, [](ByteReader& item_reader) { return item_reader.read_number(); });
}

HeartbeatUpdate read_age(ByteReader& reader) {
  return {read_key(reader), reader.read_number(kMaxHlcTimestamp)};
}

BucketSummary read_summary(ByteReader& reader) {
  return {reader.read_number(kBucketCount - 1), read_numbers(reader)};
}

core::Duration read_duration(ByteReader& reader) {
  return core::Duration(reader.read_number(kMaxHlcTimestamp));
}

std::string read_utf8(ByteReader& reader, std::string_view field_name) {
  const std::string_view text = reader.read_text();
  if (!unicode::is_valid_utf8(text))
    throw protocol::MalformedInput(fmt::format(
        "invalid peer message: the {} ({} bytes) is not valid UTF-8", field_name, text.size()));
  return std::string(text);
}

void write_value(ByteWriter& writer, const core::Attribution& attribution) {
  writer.write_text(attribution.principal.address_and_user);
  writer.write_number(attribution.time);
  writer.write_text(attribution.reason);
}

core::Attribution read_attribution(ByteReader& reader) {
  return {{std::string(reader.read_text())},
          reader.read_number(protocol::kMaxTimestamp),
          read_utf8(reader, "reason")};
}

void write_extension(ByteWriter& writer, const core::ReplicatedState& state) {
  const auto& [override, edits, clear_timestamp, hold] = state.admin_state;
  writer.write_number(state.lease_history.first_heartbeat_timestamp);
  writer.write_number(state.lease_history.observed_interval.count());
  writer.write_number(state.lease_history.pause_duration.count());
  writer.write_number(state.lease_history.isolation_duration.count());
  writer.write_number(clear_timestamp);
  write_value(writer, override.attribution);
  writer.write_number(override.is_from_java);
  writer.write_number(edits.size());
  for (const auto& [key, edit] : edits) {
    writer.write_text(key);
    writer.write_number(edit.timestamp);
    writer.write_number(edit.value.has_value());
    if (edit.value) writer.write_text(*edit.value);
    writer.write_number(edit.replaced_value_hash);
    write_value(writer, edit.attribution);
  }
  writer.write_number(state.registration.edit_timestamp);
  if (is_edited(state)) writer.write_text(state.registration.instance.get_bytes());
  if (hold.timestamp == 0) return;
  writer.write_number(hold.timestamp);
  writer.write_number(hold.is_released);
  writer.write_number(hold.ttl.count());
  writer.write_text(hold.address);
  write_value(writer, hold.attribution);
}

void read_extension(ByteReader reader, core::ReplicatedState& state) {
  auto& [override, edits, clear_timestamp, hold] = state.admin_state;
  state.lease_history = {reader.read_number(kMaxHlcTimestamp), read_duration(reader),
                         read_duration(reader), read_duration(reader)};
  clear_timestamp = reader.read_number(kMaxHlcTimestamp);
  override.attribution = read_attribution(reader);
  override.is_from_java = reader.read_number<bool>();
  for (auto remaining_count = reader.read_count(); remaining_count > 0; --remaining_count) {
    const std::string key = read_utf8(reader, "metadata key");
    if (!protocol::is_metadata_key(key))
      throw protocol::MalformedInput("invalid peer message: invalid metadata key " +
                                     text::quote_text(key));
    edits[key] = {reader.read_number(kMaxHlcTimestamp / 2),
                  reader.read_number<bool>() ? std::optional(read_utf8(reader, "metadata value"))
                                             : std::nullopt,
                  reader.read_number(), read_attribution(reader)};
  }
  state.registration.edit_timestamp = reader.read_number(kMaxHlcTimestamp);
  if (is_edited(state))
    state.registration.instance = protocol::PackedInstance::from_bytes(reader.read_text());
  if (!reader.empty())
    hold = {reader.read_number(kMaxHlcTimestamp), reader.read_number<bool>(), read_duration(reader),
            read_utf8(reader, "hold address"), read_attribution(reader)};
}

void write_extension(ByteWriter& writer, const Message& message) {
  writer.write_number(message.header.clock.timeline_id);
  write_value(writer, std::optional(message.header.wall_time));
  write_value(writer, std::optional(message.header.listing_start_time));
  // The two digests are usually equal, in which case their XOR encodes as one byte.
  writer.write_number(message.list_digest ^ message.digest.value_or(0));
  writer.write_number(message.preservation_period.has_value());
  if (message.preservation_period) {
    writer.write_number(message.preservation_period->age.count());
    writer.write_number(message.preservation_period->time_since_trigger.count());
    writer.write_number(message.preservation_period->time_since_fault.count());
  }
  write_value(writer, message.empty_apps);
}

EmptyApp read_empty_app(ByteReader& reader) {
  return {read_utf8(reader, "app name"), read_duration(reader)};
}

void read_extension(ByteReader reader, Message& message) {
  message.header.clock.timeline_id = reader.read_number();
  if (reader.read_number<bool>())
    message.header.wall_time = reader.read_number(protocol::kMaxTimestamp);
  if (reader.read_number<bool>())
    message.header.listing_start_time = reader.read_number(kMaxHlcTimestamp);
  message.list_digest ^= reader.read_number();
  if (reader.read_number<bool>()) {
    message.preservation_period = {read_duration(reader), read_duration(reader)};
    // Release 0.2.0 omits `time_since_fault`, and treats every trigger as a fault.
    message.preservation_period->time_since_fault =
        reader.empty() ? message.preservation_period->time_since_trigger : read_duration(reader);
  }
  if (!reader.empty()) message.empty_apps = read_list(reader, read_empty_app);
}

void write_block(ByteWriter& writer, const auto& value) {
  thread_local std::string block;
  block.clear();
  ByteWriter block_writer(block);
  write_extension(block_writer, value);
  writer.write_text(block);
}

// Validates `state`, and drops the admin state that its cancellation or clear timestamp supersedes.
void normalize_state(core::ReplicatedState& state) {
  const core::VersionedRegistration& registration = state.registration;
  if (registration.instance.is_stub() && !registration.is_cancelled) {
    throw protocol::MalformedInput("invalid peer message: a registration contains no instance");
  }

  state.admin_state = merge_admin_states(
      std::move(state.admin_state),
      {.clear_timestamp = registration.is_cancelled ? registration.timestamp : 0});
}

}  // namespace

std::string encode_message(const Message& message) {
  std::string bytes;
  ByteWriter writer(bytes);
  write_value(writer, message.header);
  write_value(writer, message.states);
  write_value(writer, message.heartbeats);
  write_value(writer, message.unknown_keys);
  write_value(writer, message.digest);
  write_value(writer, message.bucket_digests);
  write_value(writer, message.summaries);
  write_value(writer, message.copy_bucket);
  write_block(writer, message);
  for (const core::ReplicatedState& state : message.states) write_block(writer, state);
  return bytes;
}

Message decode_message(std::string_view bytes) {
  ByteReader reader(bytes);
  Message message{read_header(reader), read_list(reader, read_state), read_list(reader, read_age),
                  read_list(reader, read_key)};
  if (reader.read_number<bool>()) message.digest = reader.read_number();
  message.bucket_digests = read_numbers(reader);
  message.summaries = read_list(reader, read_summary);
  if (reader.read_number<bool>()) message.copy_bucket = reader.read_number(kBucketCount);
  if ((!message.bucket_digests.empty() && message.bucket_digests.size() != kBucketCount) ||
      message.summaries.size() > kBucketCount) {
    throw protocol::MalformedInput(
        fmt::format("invalid peer message: {} bucket digests and {} summaries for {} buckets",
                    message.bucket_digests.size(), message.summaries.size(), kBucketCount));
  }
  message.list_digest = message.digest.value_or(0);
  read_extension(ByteReader(reader.read_text()), message);
  for (core::ReplicatedState& state : message.states) {
    read_extension(ByteReader(reader.read_text()), state);
    normalize_state(state);
  }
  return message;
}

}  // namespace eurekapeer::replication
