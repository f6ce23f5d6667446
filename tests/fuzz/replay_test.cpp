#include <gtest/gtest.h>

#include <filesystem>

#include "registry/base/process.h"
#include "tests/fuzz/targets.h"

namespace eurekapeer::fuzz {

std::ostream& operator<<(std::ostream& output, const FuzzTarget& target) {
  return output << target.name;
}

namespace {

class CorpusTest : public testing::TestWithParam<FuzzTarget> {};

// A file whose name starts with `bad-` must be rejected, and any other file accepted.
TEST_P(CorpusTest, AcceptsValidAndRejectsInvalidInputs) {
  const auto corpus_directory =
      std::filesystem::path(__FILE__).parent_path() / "corpus" / GetParam().name;
  ASSERT_FALSE(is_empty(corpus_directory));
  for (const std::filesystem::path& input_path :
       std::filesystem::directory_iterator(corpus_directory)) {
    SCOPED_TRACE(input_path);
    const std::string input = base::read_file(input_path);
    EXPECT_EQ(GetParam().run_target(input), !input_path.filename().string().starts_with("bad-"));
    for (std::size_t prefix_length = 0; prefix_length < input.size();
         prefix_length += 1 + prefix_length / 8) {
      EXPECT_NO_THROW(GetParam().run_target(input.substr(0, prefix_length)))
          << "input truncated to " << prefix_length << " bytes";
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Fuzz, CorpusTest, testing::ValuesIn(kTargets));

}  // namespace
}  // namespace eurekapeer::fuzz
