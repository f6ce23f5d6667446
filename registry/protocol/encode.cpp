#include "registry/protocol/encode.h"

#include <algorithm>
#include <array>
#include <cassert>

namespace eurekapeer::protocol {
namespace {

void write_data_center(DocumentWriter& writer, const Instance& instance) {
  static constexpr auto kCompactKeys = std::to_array<std::string_view>(
      {"instance-id", "public-ipv4", "public-hostname", "local-ipv4", "availability-zone"});
  const bool is_amazon = instance.data_center == DataCenter::amazon;
  writer.open_object_with_class(
      "dataCenterInfo", is_amazon ? "com.netflix.appinfo.AmazonInfo"
                                  : "com.netflix.appinfo.InstanceInfo$DefaultDataCenterInfo");
  writer.write_text("name", to_string(instance.data_center));
  if (is_amazon) {
    writer.open_element("metadata");
    for (const auto& [key, value] : instance.amazon_metadata) {
      if (!writer.get_style().is_compact || std::ranges::contains(kCompactKeys, key)) {
        writer.write_map_entry(key, value);
      }
    }
    writer.close_element("metadata");
  }
  writer.close_element("dataCenterInfo");
}

void write_lease(DocumentWriter& writer, const Instance& instance) {
  writer.open_element("leaseInfo");
  writer.write_number("renewalIntervalInSecs", instance.renewal_seconds > 0
                                                   ? instance.renewal_seconds
                                                   : kDefaultRenewalSeconds);
  writer.write_number("durationInSecs", instance.lease_seconds);
  writer.write_number("registrationTimestamp", instance.server_fields.registration_timestamp);
  writer.write_number("lastRenewalTimestamp", instance.server_fields.last_renewal_timestamp);
  writer.write_number("evictionTimestamp", instance.server_fields.eviction_timestamp);
  writer.write_number("serviceUpTimestamp", instance.server_fields.service_up_timestamp);
  writer.close_element("leaseInfo");
}

void write_metadata(DocumentWriter& writer, const Metadata& metadata) {
  if (metadata.empty())
    return writer.write_empty_with_class("metadata", "java.util.Collections$EmptyMap");
  writer.open_element("metadata");
  for (const auto& [key, value] : metadata) writer.write_map_entry(key, value);
  writer.close_element("metadata");
}

void write_ports(DocumentWriter& writer, const Instance& instance) {
  writer.write_port("port", instance.port.number, instance.port.is_enabled);
  writer.write_port("securePort", instance.secure_port.number, instance.secure_port.is_enabled);
}

void write_full_fields(DocumentWriter& writer, const Instance& instance) {
  const ServerFields& server_fields = instance.server_fields;
  writer.write_text("instanceId", instance.id);
  writer.write_text("hostName", instance.host_name);
  writer.write_text("app", instance.app);
  writer.write_text("ipAddr", instance.ip);
  writer.write_optional_text("sid", instance.sid);
  writer.write_text("status", to_string(server_fields.status));
  writer.write_text(writer.is_json() ? "overriddenStatus" : "overriddenstatus",
                    to_string(server_fields.overridden_status));
  write_ports(writer, instance);
  writer.write_number("countryId", instance.country_id);
  write_data_center(writer, instance);
  write_lease(writer, instance);
  write_metadata(writer, instance.metadata);
  writer.write_optional_text("appGroupName", instance.app_group);
  writer.write_optional_text("homePageUrl", instance.home_page_url);
  writer.write_optional_text("statusPageUrl", instance.status_page_url);
  writer.write_optional_text("healthCheckUrl", instance.health_check_url);
  writer.write_optional_text("secureHealthCheckUrl", instance.secure_health_check_url);
  writer.write_optional_text("vipAddress", instance.vip);
  writer.write_optional_text("secureVipAddress", instance.secure_vip);
  writer.write_text("isCoordinatingDiscoveryServer",
                    server_fields.is_coordinating_server ? "true" : "false");
  writer.write_text("lastUpdatedTimestamp", std::to_string(server_fields.last_updated_timestamp));
  if (instance.last_dirty_timestamp != 0)
    writer.write_text("lastDirtyTimestamp", std::to_string(instance.last_dirty_timestamp));
  writer.write_text("actionType", to_string(server_fields.action));
  writer.write_optional_text("asgName", instance.asg_name);
}

void write_compact_fields(DocumentWriter& writer, const Instance& instance) {
  writer.write_text("instanceId", instance.id);
  writer.write_text("app", instance.app);
  writer.write_text("ipAddr", instance.ip);
  writer.write_optional_text("vipAddress", instance.vip);
  writer.write_optional_text("secureVipAddress", instance.secure_vip);
  write_data_center(writer, instance);
  writer.write_text("hostName", instance.host_name);
  writer.write_text("status", to_string(instance.server_fields.status));
  writer.write_number("lastUpdatedTimestamp", instance.server_fields.last_updated_timestamp);
  writer.write_text("actionType", to_string(instance.server_fields.action));
  writer.write_optional_text("asgName", instance.asg_name);
  write_ports(writer, instance);
}

void write_summary(DocumentWriter& writer, const ListSummary& summary) {
  writer.write_text("versions__delta", std::to_string(summary.version));
  writer.write_text("apps__hashcode", summary.hash);
}

void close_app(DocumentWriter& writer) {
  writer.close_list();
  writer.close_element("application");
}

// Returns a writer positioned after an instance if `is_after_instance`, or else at the start of the
// list.
DocumentWriter make_resumed_writer(std::string& output, ListLayout layout, bool is_after_instance) {
  DocumentWriter writer(output, layout.style,
                        (layout.is_single_app ? 0 : 1) + (is_after_instance ? 1 : 0));
  if (is_after_instance) writer.resume_after_sibling();
  return writer;
}

}  // namespace

std::string encode_instance(const Instance& instance, Format format) {
  std::string output;
  output.reserve(2048);
  DocumentWriter writer(output, {format});
  writer.open_document();
  writer.open_element("instance");
  write_full_fields(writer, instance);
  writer.close_element("instance");
  writer.close_document();
  return output;
}

void write_fields(DocumentWriter& writer, const Instance& instance) {
  (writer.get_style().is_compact ? write_compact_fields : write_full_fields)(writer, instance);
}

std::string encode_list_prefix(ListLayout layout, const ListSummary& summary) {
  std::string output;
  DocumentWriter writer(output, layout.style);
  writer.open_document();
  if (!layout.is_single_app) {
    writer.open_element("applications");
    if (!layout.style.is_compact) write_summary(writer, summary);
    writer.open_list("application");
  }
  return output;
}

std::string encode_list_suffix(ListLayout layout, const ListSummary& summary) {
  std::string output;
  DocumentWriter writer = make_resumed_writer(output, layout, !summary.is_empty);
  if (!summary.is_empty) close_app(writer);
  if (!layout.is_single_app) {
    writer.close_list();
    if (layout.style.is_compact) {
      writer.write_boolean("registeredApplicationsEmpty", summary.is_empty);
      write_summary(writer, summary);
    }
    writer.close_element("applications");
  }
  writer.close_document();
  return output;
}

ChunkEncoder::ChunkEncoder(std::string& output, ListLayout layout, std::string_view previous_app)
    : writer_(make_resumed_writer(output, layout, !previous_app.empty())),
      layout_(layout),
      current_app_(previous_app) {}

void ChunkEncoder::add_instance(const Instance& instance) {
  assert(!instance.app.empty());  // An empty `current_app_` means that no app is open.
  if (instance.app != current_app_) {
    if (!current_app_.empty()) close_app(writer_);
    current_app_ = instance.app;
    layout_.is_single_app ? writer_.open_element("application") : writer_.open_item("application");
    writer_.write_text("name", current_app_);
    writer_.open_list("instance");
  }
  writer_.open_item("instance");
  write_fields(writer_, instance);
  writer_.close_element("instance");
}

}  // namespace eurekapeer::protocol
