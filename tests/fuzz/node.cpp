// Fuzz targets for node inputs other than request bodies.

#include "registry/protocol/cookie.h"
#include "tests/client_cache.h"
#include "tests/fuzz/targets.h"
#include "tests/registry/node_fixture.h"

namespace eurekapeer::fuzz {
namespace {

void require_consistent_list(test::NodeFixture& fixture) {
  const auto list = fetch_list(fixture.node, {});
  require_invariant(list && test::ClientCache().apply_delta(*list),
                    "the full list is served and matches its hash");
}

}  // namespace

// Parses `input` as the value of a Cookie header.
bool fuzz_cookie(std::string_view input) {
  std::string cursor(protocol::extract_cursor(input));
  if (!cache::Cursor::from_string(cursor)) return false;
  test::NodeFixture fixture;
  fixture.register_instance(test::make_instance("a"));
  require_consistent_list(fixture);
  require_invariant(fetch_list(fixture.node, {cache::ListScope::delta}, &cursor).has_value(),
                    "a delta is served for every valid cursor");
  return true;
}

bool fuzz_state_file(std::string_view input) {
  node::SavedState saved_state;
  try {
    saved_state = node::SavedState::decode_state(input);
  } catch (const protocol::MalformedInput&) {
    return false;
  }
  const test::NodeFixture clock_fixture;
  node::Node node({}, [&] { return clock_fixture.now; }, 1);
  node.restore_state(std::move(saved_state));
  node.set_peers({});
  node.register_instance(test::make_instance("orders-1"));
  node::SavedState::decode_state(node.capture_state().encode_state());
  return true;
}

// Parses `input` as a list from a linked registry.
bool fuzz_link_reply(std::string_view input) {
  protocol::Applications list;
  try {
    list = protocol::decode_applications(input, protocol::Format::json);
  } catch (const protocol::MalformedInput&) {
    return false;
  }
  test::NodeFixture fixture;
  fixture.node.set_links({{"other"}});
  fixture.node.record_link_fetch("other");
  fixture.register_instance(test::make_instance("a"));
  for (protocol::Instance& instance : list.instances)
    fixture.node.put_linked_instance("other", std::move(instance));
  require_consistent_list(fixture);
  return true;
}

}  // namespace eurekapeer::fuzz
