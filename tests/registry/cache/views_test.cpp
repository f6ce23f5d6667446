#include <gtest/gtest.h>

#include <random>

#include "tests/polling_client.h"
#include "tests/registry/node_fixture.h"

namespace eurekapeer::test {
namespace {

using cache::ListScope;
using protocol::NetworkScope;
using Mode = cache::LinkRule::Mode;

TEST(Views, ListRegionInstanceOnlyWithoutLocalDuplicate) {
  NodeFixture fixture;
  fixture.node.set_links({{"east", Mode::region}, {"west", Mode::region}});
  const auto put_remote_instance = [&](const std::string& region, const char* id) {
    protocol::Instance remote_instance = make_instance(id);
    remote_instance.host_name = region;
    fixture.node.put_linked_instance(region, remote_instance);
    fixture.node.record_link_fetch(region);
  };
  const auto format_hosts = [&](std::optional<std::string> regions,
                                ListScope scope = ListScope::all) {
    std::string host_text;
    const auto list = fetch_list(fixture.node, {.scope = scope, .regions = std::move(regions)});
    for (const auto& instance : list->instances)
      host_text += instance.id + "@" + instance.host_name + " ";
    return host_text;
  };
  fixture.register_instance(make_instance("a"));
  put_remote_instance("west", "a");
  put_remote_instance("east", "b");
  EXPECT_EQ(format_hosts(std::nullopt), "a@orders.test b@east ");
  EXPECT_EQ(format_hosts("WEST,mars"), "a@orders.test ");
  fixture.node.cancel_instance({"ORDERS", "a"});
  EXPECT_EQ(format_hosts("west"), "a@west ");
  EXPECT_EQ(format_hosts("west", ListScope::delta), "a@west ");
  EXPECT_EQ(format_hosts("mars"), "");
}

TEST(Views, ListFallbackInstanceOnlyUnderVipsWithoutLocalUpInstance) {
  NodeFixture fixture;
  fixture.node.set_links({{"far"}});
  fixture.run_for(3s);
  for (const auto& [id, vips] : {std::pair("one", "ORDERS"), std::pair("two", "Orders,legacy")}) {
    protocol::Instance remote_instance = make_instance(id, "REMOTE");
    remote_instance.vip = vips;
    fixture.node.put_linked_instance("far", remote_instance);
  }
  PollingClient client;
  const auto poll_vips = [&] {
    fixture.run_for(1s);
    client.poll_node(fixture.node);
    std::string vip_text;
    for (const auto& [key, instance] : client.cache.instances)
      vip_text += instance.id + "@" + instance.vip + " ";
    return vip_text;
  };
  for (int round = 0; round < 2; ++round) {
    fixture.register_instance(make_instance("a"));
    EXPECT_EQ(poll_vips(), "a@orders two@legacy ");
    fixture.node.cancel_instance(kInstanceKey);
    EXPECT_EQ(poll_vips(), "one@ORDERS two@Orders,legacy ");
  }
}

TEST(Views, WithholdListsUntilFirstLinkFetchTimesOut) {
  NodeFixture fixture;
  fixture.node.set_links({{"silent"}});
  EXPECT_FALSE(fetch_list(fixture.node, {}));
  fixture.run_for(3s);
  EXPECT_TRUE(fetch_list(fixture.node, {}));
}

TEST(Views, PropagateDeletionOfInstanceAddedBetweenReads) {
  NodeFixture fixture;
  fixture.node.set_links({{"far"}});
  fixture.node.put_linked_instance("far", make_instance("far"));
  fixture.run_for(3s);
  for (int minute = 0; minute < 5; ++minute, fixture.run_for(1min)) fetch_list(fixture.node, {});
  ClientCache remote_peer_client_cache;
  remote_peer_client_cache.replace_instances({.instances = {make_instance("near")}});
  fixture.register_instance(make_instance("near"));
  fixture.node.cancel_instance({"ORDERS", "near"});
  const auto delta =
      fetch_list(fixture.node, {ListScope::delta}).value_or(protocol::Applications());
  EXPECT_FALSE(remote_peer_client_cache.apply_delta(delta));
}

TEST(Views, RejectWritesToHiddenInstance) {
  const protocol::ViewFilter shop_view_filter({"SHOP"}, NetworkScope::inside);
  const protocol::ViewFilter outside_view_filter({"*"}, NetworkScope::outside);
  for (const protocol::ViewFilter* view_filter : {&shop_view_filter, &outside_view_filter}) {
    NodeFixture fixture;
    fixture.register_instance(make_instance("a"));
    const node::Sender sender{
        .source = core::WriteSource::java_peer, .login = "other", .view_filter = view_filter};
    EXPECT_FALSE(fixture.node.renew_lease(kInstanceKey, 1, {}, sender).newer_instance);
    EXPECT_EQ(fixture.node.register_instance(make_instance("a"), sender),
              node::WriteResult::forbidden);
    EXPECT_EQ(fixture.node.cancel_instance(kInstanceKey, sender), node::WriteResult::not_found);
    fixture.node.register_instance(make_instance("a", "SHOP"), sender);
    EXPECT_EQ(
        fixture.node.find_instance({"", "a"}, *view_filter).value_or(protocol::Instance()).app,
        "SHOP");
  }
}

TEST(Views, IncludeChangesMadeDuringBuild) {
  for (unsigned seed = 0; seed < 5; ++seed) {
    std::mt19937 random_engine(seed);
    const core::Instant now(1h);
    cache::DeferredFreeList free_list;
    cache::ViewCache views({}, 3min, 1);
    views.set_links({{"east", Mode::merge}, {"west", Mode::merge}}, free_list);
    std::map<std::string, std::set<std::string>> links_by_id;
    const auto apply_random_change = [&] {
      const std::string link = std::array{"", "east", "west"}.at(random_engine() % 3);
      protocol::Instance instance = make_instance(std::to_string(random_engine() % 600));
      instance.host_name = "in-" + link;
      std::set<std::string>& links = links_by_id[instance.id];
      if (random_engine() % 3 == 0 && links.erase(link) == 1) {
        instance.server_fields.action = protocol::Action::deleted;
      } else {
        links.insert(link);
      }
      const auto record =
          core::make_record({protocol::PackedInstance(instance), instance.server_fields}, now);
      link.empty() ? views.get_catalog().put_local_record(record, now)
                   : views.get_catalog().put_linked_record(link, record);
    };
    for (int i = 0; i < 1500; ++i) apply_random_change();
    const cache::ListIndex* list_index = nullptr;
    int step_count = 0;
    for (;
         (list_index = views.refresh_view({}, views.resolve_links(""), now, free_list)) == nullptr;
         ++step_count) {
      for (int i = 0; i < 30; ++i) apply_random_change();
    }
    EXPECT_GT(step_count, 5);

    std::map<std::string, std::string> expected;
    for (const auto& [id, links] : links_by_id) {
      if (!links.empty()) expected[id] = "in-" + *links.begin();
    }
    std::map<std::string, std::string> actual;
    for (const auto& page : list_index->get_list(ListScope::all).share_pages()) {
      for (const core::RecordPtr& record : page->records) {
        protocol::Instance instance;
        record->unpack_into(instance);
        actual[instance.id] = instance.host_name;
      }
    }
    EXPECT_EQ(actual, expected) << "seed " << seed;
  }
}

// Stores each source's instances, and computes the instances visible to a login according to the
// documentation.
class ReferenceModel {
 public:
  using VisibleInstances =
      std::map<std::string, std::string>;  // Maps app and id to host name, status and VIPs.

  // Index 0 is the local registry.
  static constexpr std::array kSourceNames{"", "a-fallback", "b-merge", "c-fallback"};
  static constexpr std::array kApps{"PAY", "PAYROLL", "SHOP"};
  static constexpr std::array kVips{"", "web", "WEB", "api", "Api,web", "cart,api", "cart"};

  void apply_random_change(NodeFixture& fixture, std::mt19937& random_engine) {
    const std::size_t source_index = random_engine() % kSourceNames.size();
    const char* app = kApps.at(random_engine() % kApps.size());
    protocol::Instance instance = make_instance(std::to_string(random_engine() % 3), app);
    const protocol::InstanceKey key(instance.app, instance.id);
    instance.host_name = fmt::format("{}-{}", source_index, ++change_count_);
    instance.last_dirty_timestamp = 1000 + change_count_;
    instance.lease_seconds = 1'000'000;
    instance.vip = kVips.at(random_engine() % kVips.size());
    instance.secure_vip = kVips.at(random_engine() % kVips.size());
    instance.server_fields.status = random_engine() % 3 == 0 ? Status::down : Status::up;
    // Removals are 90% of the changes to "b-merge", because its UP instances disable the fallback
    // links.
    const bool is_removal = random_engine() % 10 < (source_index == 2 ? 9U : 5U);
    const auto network =
        source_index == 0 ? static_cast<NetworkScope>(random_engine() % 3) : NetworkScope::any;
    set_instance_network(instance, network);
    instances_by_source_.at(source_index).erase(key);
    if (is_removal) {
      instance.server_fields.action = protocol::Action::deleted;
    } else {
      instances_by_source_.at(source_index)[key] = {instance, network};
    }
    if (source_index != 0)
      return fixture.node.put_linked_instance(kSourceNames.at(source_index), instance);
    is_removal ? void(fixture.node.cancel_instance(key)) : fixture.register_instance(instance);
  }

  [[nodiscard]] VisibleInstances compute_visible_instances(
      const protocol::ViewFilter& view_filter) const {
    VisibleInstances visible_instances;
    for (const char* app : kApps) {
      if (!view_filter.can_read_app(app)) continue;
      const auto get_source_instances = [&](std::size_t source_index) {
        std::vector<protocol::Instance> source_instances;
        for (const auto& [key, stored_entry] : instances_by_source_.at(source_index)) {
          if (key.first == app && (stored_entry.second == NetworkScope::any ||
                                   stored_entry.second == view_filter.get_network()))
            source_instances.push_back(stored_entry.first);
        }
        return source_instances;
      };
      const auto has_up_instance = [&](std::size_t source_index) {
        return std::ranges::any_of(get_source_instances(source_index), [](const auto& instance) {
          return instance.server_fields.status == Status::up;
        });
      };
      std::set<std::size_t> source_indices{0, 2};
      if (!has_up_instance(0) && !has_up_instance(2))
        source_indices.insert(
            has_up_instance(1) || (!has_up_instance(3) && !get_source_instances(1).empty()) ? 1
                                                                                            : 3);
      for (const std::size_t source_index : source_indices) {
        for (protocol::Instance instance : get_source_instances(source_index)) {
          const bool had_vip = !instance.vip.empty() || !instance.secure_vip.empty();
          if (source_index % 2 == 1) {
            instance.vip = remove_local_vips(instance, &protocol::Instance::vip, view_filter);
            instance.secure_vip =
                remove_local_vips(instance, &protocol::Instance::secure_vip, view_filter);
          }
          if (!had_vip || !instance.vip.empty() || !instance.secure_vip.empty())
            add_instance(visible_instances, instance);
        }
      }
    }
    return visible_instances;
  }

  static void add_instance(VisibleInstances& visible_instances,
                           const protocol::Instance& instance) {
    visible_instances.emplace(
        instance.app + '/' + instance.id,
        fmt::format("{} {} {}/{}", instance.host_name, to_string(instance.server_fields.status),
                    instance.vip, instance.secure_vip));
  }

 private:
  // Returns the VIPs in `field` of `instance` under which `view_filter` finds no local UP instance.
  [[nodiscard]] std::string remove_local_vips(const protocol::Instance& instance,
                                              std::string protocol::Instance::* field,
                                              const protocol::ViewFilter& view_filter) const {
    auto vips = text::split_nonempty(instance.*field, ',');
    for (const auto& [key, stored_entry] : instances_by_source_.front()) {
      const auto& [local_instance, network] = stored_entry;
      if (local_instance.server_fields.status != Status::up ||
          !view_filter.can_read_app(key.first) ||
          (network != NetworkScope::any && network != view_filter.get_network()))
        continue;
      for (const auto local_vip : text::split_nonempty(local_instance.*field, ','))
        std::erase_if(vips, [&](auto vip) { return text::is_equal_ignoring_case(vip, local_vip); });
    }
    return fmt::to_string(fmt::join(vips, ","));
  }

  std::array<std::map<protocol::InstanceKey, std::pair<protocol::Instance, NetworkScope>>,
             kSourceNames.size()>
      instances_by_source_;
  int change_count_ = 0;
};

TEST(Views, KeepCachesConsistentAcrossFallbackTransitions) {
  const std::array<protocol::ViewFilter, 4> view_filters{
      {{{"*"}, NetworkScope::inside},
       {{"*"}, NetworkScope::outside},
       {{"pay*"}, NetworkScope::inside},
       {{"SHOP", "PAY"}, NetworkScope::outside}}};
  for (unsigned seed = 0; seed < get_seed_count(40); ++seed) {
    std::mt19937 random_engine(seed);
    NodeFixture fixture({.core = {.is_self_preservation_enabled = false, .delta_retention = 40s}});
    fixture.node.set_links({{ReferenceModel::kSourceNames[1]},
                            {ReferenceModel::kSourceNames[2], Mode::merge},
                            {ReferenceModel::kSourceNames[3]}});
    fixture.run_for(3s);
    ReferenceModel model;
    // Only the first `view_filters.size()` clients send their cookie.
    std::array<PollingClient, 8> clients;
    std::array<core::Instant, 8> last_poll_times{};
    for (int step = 0; step < 400; ++step) {
      fixture.run_for(random_engine() % 80 == 0 ? (20 + random_engine() % 40) * 1s
                                                : (100 + random_engine() % 400) * 1ms);
      for (auto remaining_changes = random_engine() % 3; remaining_changes > 0; --remaining_changes)
        model.apply_random_change(fixture, random_engine);
      const std::size_t client_index = random_engine() % clients.size();
      PollingClient& client = clients.at(client_index);
      client.view_filter = &view_filters.at(client_index % view_filters.size());
      if (client_index >= view_filters.size()) {
        client.clear_cookies();
        // Without a cookie, the server cannot detect that a client's last poll is older than
        // `delta_retention`.
        if (fixture.now.steady - last_poll_times.at(client_index) > 35s) client.force_full_fetch();
      }
      if (!client.poll_node(fixture.node,
                            [&] { return client.choose_delivery(20, random_engine()); }))
        continue;
      last_poll_times.at(client_index) = fixture.now.steady;
      ReferenceModel::VisibleInstances cached_instances;
      for (const auto& [key, instance] : client.cache.instances)
        ReferenceModel::add_instance(cached_instances, instance);
      ASSERT_EQ(cached_instances, model.compute_visible_instances(*client.view_filter))
          << "seed " << seed << ", step " << step << ", caller " << client_index;
    }
  }
}

}  // namespace
}  // namespace eurekapeer::test
