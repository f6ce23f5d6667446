#include "registry/node/state.h"

namespace eurekapeer::node {
namespace {

// The maximum time after start-up for which lists are withheld until each link's first response.
constexpr std::chrono::seconds kFirstLinkFetchTimeout{3};

}  // namespace

void Node::set_links(const std::vector<cache::LinkRule>& rules) {
  cache::DeferredFreeList deferred_frees;
  const LockedState state(*this);
  state->views.set_links(rules, deferred_frees);
  std::erase_if(state->link_fetches, [&](const auto& fetch_entry) {
    return !std::ranges::contains(rules, fetch_entry.first, &cache::LinkRule::name);
  });
}

void Node::put_linked_instance(const std::string& link_name, protocol::Instance instance) {
  instance.metadata[std::string(protocol::kLinkKey)] = link_name;
  // The linked registry's outside addresses are reachable from this cluster; its pod addresses are
  // not.
  const auto network_iterator = instance.metadata.find(protocol::kNetworkKey);
  if (network_iterator != instance.metadata.end() && network_iterator->second == "outside")
    network_iterator->second = "any";
  protocol::ListedInstance listed_instance{protocol::PackedInstance(instance),
                                           instance.server_fields};
  const LockedState state(*this);
  state->views.get_catalog().put_linked_record(
      link_name, core::make_record(std::move(listed_instance), state->store.sync_clock().steady));
}

void Node::record_link_fetch(const std::string& link_name,
                             const std::optional<std::string>& error) {
  const LockedState state(*this);
  State::LinkFetchState& fetch_state = state->link_fetches[link_name];
  fetch_state.error = error;
  if (!error) fetch_state.last_success_time = state->store.sync_clock().steady;
}

bool Node::State::is_awaiting_links() const {
  return get_current_time() - start_time < kFirstLinkFetchTimeout &&
         link_fetches.size() < views.get_catalog().get_links().size();
}

bool Node::State::has_fetched_every_region() const {
  return std::ranges::all_of(
      views.get_catalog().get_links(), [this](const cache::Catalog::Link& link) {
        const auto iterator = link_fetches.find(link.rule.name);
        return link.rule.mode != cache::LinkRule::Mode::region ||
               (iterator != link_fetches.end() && iterator->second.last_success_time);
      });
}

std::vector<protocol::LinkStatus> Node::State::get_link_statuses() const {
  std::vector<protocol::LinkStatus> statuses;
  for (const cache::Catalog::Link& link : views.get_catalog().get_links()) {
    protocol::LinkStatus& status =
        statuses.emplace_back(link.rule.name, "no response yet", link.ids.size());
    const auto iterator = link_fetches.find(link.rule.name);
    if (iterator == link_fetches.end()) continue;
    status.error = iterator->second.error;
    status.last_fetch_age =
        iterator->second.last_success_time.transform([this](core::Instant success_time) {
          return std::chrono::floor<std::chrono::milliseconds>(get_current_time() - success_time);
        });
  }
  return statuses;
}

}  // namespace eurekapeer::node
