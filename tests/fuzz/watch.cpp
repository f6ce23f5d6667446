#include "operator/bridge/objects.h"
#include "operator/bridge/pod.h"
#include "operator/kube/endpoints.h"
#include "operator/kube/line_splitter.h"
#include "operator/kube/store.h"
#include "operator/resources/bridge_spec.h"
#include "tests/fuzz/targets.h"

namespace eurekapeer::fuzz {
namespace {

// Returns the objects in a store after `stream` is delivered in chunks of `chunk_bytes`.
template <class T>
std::vector<T> replay_stream(std::string_view stream, std::size_t chunk_bytes) {
  kube::ObjectStore<T> store([](const kube::ObjectKey& /*index_key*/) {});
  kube::LineSplitter line_splitter(stream.size());
  for (std::size_t offset = 0; offset < stream.size(); offset += chunk_bytes) {
    line_splitter.feed_chunk(stream.substr(offset, chunk_bytes), [&](std::string_view line) {
      dispatch_event(kube::Json::parse(line), store);
    });
  }
  std::vector<T> objects;
  for (const kube::ObjectKey& index_key : store.list_index_keys()) {
    std::ranges::move(store.find_by_index_key(index_key), std::back_inserter(objects));
  }
  return objects;
}

// The watcher handles `Json::exception` and `ApiError` by listing the objects again.
template <class T>
bool can_parse_as(std::string_view stream) try {
  require_invariant(replay_stream<T>(stream, stream.size()) == replay_stream<T>(stream, 7),
                    "the parsed objects are independent of the chunk size");
  return true;
} catch (const kube::Json::exception&) {
  return false;
} catch (const kube::ApiError&) {
  return false;
}

}  // namespace

// Parses `input` as the body of a watch response, for each resource kind that the operator caches.
bool fuzz_watch_stream(std::string_view input) {
  using namespace bridge;
  const std::array parse_results{can_parse_as<Service>(input), can_parse_as<Pod>(input),
                                 can_parse_as<Ingress>(input), can_parse_as<BridgeSpec>(input),
                                 can_parse_as<kube::EndpointSlice>(input)};
  return !std::ranges::contains(parse_results, false);
}

}  // namespace eurekapeer::fuzz
