#include <algorithm>
#include <cstdint>

#include "registry/base/process.h"
#include "tests/fuzz/targets.h"

// With -fsanitize=fuzzer, libFuzzer's main replaces GoogleTest's, and calls this function.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace eurekapeer;
  static const auto run_target = [] {
    const std::string target_name = base::get_environment().at("FUZZ_TARGET");
    const auto* iterator = std::ranges::find(fuzz::kTargets, target_name, &fuzz::FuzzTarget::name);
    fuzz::require_invariant(iterator != fuzz::kTargets.end(),
                            "FUZZ_TARGET is the name of a fuzz target: " + target_name);
    return iterator->run_target;
  }();
  run_target({reinterpret_cast<const char*>(data), size});
  return 0;
}
