#include "registry/protocol/batch.h"

#include <fmt/format.h>

#include "registry/base/text.h"
#include "registry/protocol/decode.h"
#include "registry/protocol/encode.h"

namespace eurekapeer::protocol {
namespace {

constexpr std::array<std::string_view, 5> kKindNames{"Register", "Heartbeat", "Cancel",
                                                     "StatusUpdate", "DeleteStatusOverride"};

template <class Items, class WriteItem>
std::string encode_list(std::string_view list_name, const Items& items, WriteItem write_item) {
  std::string output;
  DocumentWriter writer(output, {Format::json});
  writer.open_document();
  writer.open_list(list_name);
  for (const auto& item : items) {
    writer.open_item({});
    write_item(writer, item);
    writer.close_element({});
  }
  writer.close_list();
  writer.close_document();
  return output;
}

template <class ReadItem>
auto decode_list(std::string_view json, std::string_view list_name, const InputLimits& limits,
                 ReadItem read_item) {
  std::vector<std::invoke_result_t<ReadItem, const DocumentNode&>> items;
  DocumentNode::parse_document(json, Format::json, limits, [&](const DocumentNode& document) {
    for_each_value(document, [&](std::string_view field_name, const DocumentNode& field_node) {
      if (field_name != list_name) return;
      if (items.size() == limits.max_batch_items) {
        throw LimitExceeded("batch item count", limits.max_batch_items, "batch-items");
      }
      items.push_back(read_item(field_node));
    });
  });
  // An empty array has no items to visit.
  if (items.empty() && !json.contains(list_name))
    throw MalformedInput(fmt::format("Missing {}", list_name));
  return items;
}

void write_instance(DocumentWriter& writer, std::string_view field_name,
                    const std::optional<Instance>& instance) {
  if (!instance) return;
  writer.open_element(field_name);
  write_fields(writer, *instance);
  writer.close_element(field_name);
}

void write_task(DocumentWriter& writer, const ReplicationTask& task) {
  writer.write_text("appName", task.app);
  writer.write_text("id", task.id);
  if (task.last_dirty_timestamp != 0)
    writer.write_number("lastDirtyTimestamp", task.last_dirty_timestamp);
  if (task.overridden_status)
    writer.write_text("overriddenStatus", to_string(*task.overridden_status));
  if (task.status) writer.write_text("status", to_string(*task.status));
  write_instance(writer, "instanceInfo", task.instance);
  writer.write_text("action", kKindNames.at(static_cast<std::size_t>(task.kind)));
}

ReplicationTask read_task(const DocumentNode& node, const InputLimits& limits) {
  ReplicationTask task;
  std::optional<ReplicationTask::Kind> task_kind;
  try {
    for_each_value(node, [&](std::string_view field_name, const DocumentNode& field_node) {
      const std::string_view field_text = field_node.get_text().value_or("");
      if (field_name == "action")
        task_kind = from_name<ReplicationTask::Kind>(kKindNames, field_text);
      if (field_name == "appName") task.app = normalize_app_name(field_text);
      if (field_name == "id") task.id = field_text;
      if (field_name == "lastDirtyTimestamp")
        task.last_dirty_timestamp = parse_timestamp(field_name, field_text);
      if (field_name == "status") task.status = parse_status(field_text);
      if (field_name == "overriddenStatus") task.overridden_status = parse_status(field_text);
      if (field_name == "instanceInfo") task.instance = read_instance(field_node);
    });
    if (!task_kind) throw MalformedInput("Missing action");
    task.kind = *task_kind;
    if (task.instance) validate_limits(limits, *task.instance);
    if (task_kind == ReplicationTask::Kind::registration && !task.instance)
      throw MalformedInput("Missing instanceInfo");
    if (task_kind == ReplicationTask::Kind::status_update && !task.status)
      throw MalformedInput("Missing status");
  } catch (const MalformedInput& error) {
    task.decode_error = error.what();
  }
  return task;
}

}  // namespace

std::string encode_batch(const ReplicationBatch& batch) {
  return encode_list("replicationList", batch, write_task);
}

std::string encode_batch_reply(const BatchReply& reply) {
  return encode_list("responseList", reply, [](DocumentWriter& writer, const TaskResult& result) {
    writer.write_number("statusCode", result.status);
    write_instance(writer, "responseEntity", result.instance);
  });
}

ReplicationBatch decode_batch(std::string_view json, const InputLimits& limits) {
  return decode_list(json, "replicationList", limits,
                     [&](const DocumentNode& node) { return read_task(node, limits); });
}

BatchReply decode_batch_reply(std::string_view json) {
  return decode_list(json, "responseList", {}, [](const DocumentNode& node) {
    TaskResult result;
    for_each_value(node, [&](std::string_view field_name, const DocumentNode& field_node) {
      if (field_name == "statusCode") {
        result.status = text::to_number<int>(field_node.get_text().value_or("")).value_or(500);
      }
      if (field_name == "responseEntity") result.instance = read_instance(field_node);
    });
    return result;
  });
}

}  // namespace eurekapeer::protocol
