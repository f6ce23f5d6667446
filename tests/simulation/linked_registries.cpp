#include "tests/simulation/linked_registries.h"

#include <fmt/format.h>

#include <ranges>

namespace eurekapeer::simulation {
namespace {

const std::vector<cache::LinkRule> kLinkRules{{"east", cache::LinkRule::Mode::merge},
                                              {"west", cache::LinkRule::Mode::fallback}};

// Logins of both networks can reach a linked registry's outside addresses.
bool is_visible(const core::Record& record, const ViewRule& view_rule, bool is_linked) {
  if (!view_rule.apps.empty() &&
      !std::ranges::contains(view_rule.apps, record.instance.get_key().first))
    return false;
  const std::string_view network = record.instance.get_metadata(protocol::kNetworkKey);
  if (network.empty()) return !view_rule.is_outside;
  return is_linked || network == "any" || view_rule.is_outside;
}

}  // namespace

void LinkedRegistries::configure_links(node::Node& node) {
  node.set_links(kLinkRules);
}

void LinkedRegistries::change_random_instance() {
  auto& source_list = source_lists_.at(random_.generate_index(source_lists_.size()));
  const std::size_t instance_index = random_.generate_index(6);
  protocol::Instance instance{.app = fmt::format("APP-{}", instance_index % 4),
                              .id = fmt::format("id-{}", instance_index),
                              .ip = "linked-address",
                              .host_name = "host",
                              .last_dirty_timestamp = ++last_dirty_timestamp_};
  const core::InstanceKey key(instance.app, instance.id);
  source_list.erase(key);
  if (random_.sample_percent(50)) return;
  instance.server_fields.status =
      random_.sample_percent(60) ? protocol::Status::up : protocol::Status::down;
  if (random_.sample_percent(30)) instance.metadata[std::string(protocol::kNetworkKey)] = "outside";
  source_list[key] =
      core::make_record({protocol::PackedInstance(instance), instance.server_fields}, {});
}

void LinkedRegistries::fetch_links(const Host& host) {
  for (auto&& [rule, source_list, fetched_list] :
       std::views::zip(kLinkRules, source_lists_, fetched_lists_[host.process_id])) {
    const auto put_record = [&](const core::Record& record, protocol::Action action) {
      protocol::Instance instance;
      record.unpack_into(instance);
      instance.server_fields.action = action;
      host.node->put_linked_instance(rule.name, std::move(instance));
    };
    for (const auto& [key, record] : fetched_list) {
      if (!source_list.contains(key)) put_record(*record, protocol::Action::deleted);
    }
    for (const auto& [key, record] : source_list) {
      if (fetched_list[key] != record) put_record(*record, protocol::Action::added);
    }
    fetched_list = source_list;
    host.node->record_link_fetch(rule.name);
  }
}

RecordMap LinkedRegistries::compute_expected_list(const Host& host,
                                                  const ViewRule& view_rule) const {
  RecordMap expected_list;
  std::set<std::string_view> apps_with_up_instance;
  const auto add_record = [&](const core::Record* record, bool is_linked) {
    if (!is_visible(*record, view_rule, is_linked)) return;
    expected_list.try_emplace(record->instance.get_key(), record);
    if (record->server_fields.status == protocol::Status::up)
      apps_with_up_instance.insert(record->instance.get_key().first);
  };
  for (const core::Record* record : get_listed_records(*host.node)) add_record(record, false);
  const auto iterator = fetched_lists_.find(host.process_id);
  if (iterator == fetched_lists_.end()) return expected_list;
  const auto& [merge_list, fallback_list] = iterator->second;
  for (const auto& [key, record] : merge_list) add_record(record.get(), true);
  for (const auto& [key, record] : fallback_list) {
    if (!apps_with_up_instance.contains(key.first) && is_visible(*record, view_rule, true))
      expected_list.try_emplace(record->instance.get_key(), record.get());
  }
  return expected_list;
}

}  // namespace eurekapeer::simulation
