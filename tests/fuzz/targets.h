#pragma once

#include <array>
#include <stdexcept>
#include <string>
#include <string_view>

// Each target accepts arbitrary bytes. It returns whether the product accepted the input, and
// throws or crashes if an invariant is violated. CI replays corpus/<name>, and hack/fuzz extends
// the corpus with libFuzzer.
namespace eurekapeer::fuzz {

bool fuzz_instance(std::string_view input);
bool fuzz_request(std::string_view input);
bool fuzz_peer_message(std::string_view input);
bool fuzz_settings_file(std::string_view input);
bool fuzz_kubeconfig(std::string_view input);
bool fuzz_watch_stream(std::string_view input);
bool fuzz_cookie(std::string_view input);
bool fuzz_state_file(std::string_view input);
bool fuzz_link_reply(std::string_view input);

struct FuzzTarget {
  const char* name;
  bool (*run_target)(std::string_view);
};

inline constexpr auto kTargets = std::to_array<FuzzTarget>({{"instance", fuzz_instance},
                                                            {"request", fuzz_request},
                                                            {"peer", fuzz_peer_message},
                                                            {"settings", fuzz_settings_file},
                                                            {"kubeconfig", fuzz_kubeconfig},
                                                            {"watch", fuzz_watch_stream},
                                                            {"cookie", fuzz_cookie},
                                                            {"state", fuzz_state_file},
                                                            {"link", fuzz_link_reply}});

inline void require_invariant(bool condition, const std::string& description) {
  if (!condition) throw std::logic_error("invariant violated: " + description);
}

}  // namespace eurekapeer::fuzz
