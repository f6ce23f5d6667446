#pragma once

#include <optional>
#include <string>

#include "registry/protocol/packed.h"

namespace eurekapeer::http::dashboard {

// Searches the fields of instances for `search_text`, ignoring case. The form KEY=VALUE searches
// the metadata entry KEY for VALUE.
class InstanceMatcher {
 public:
  enum class Rank { exact, whole_word, substring };

  struct Match {
    Rank rank;
    std::string field;
    std::string value;
  };

  explicit InstanceMatcher(std::string_view search_text);

  // Returns the best-ranked match in `record`, or nullopt if no field matches.
  std::optional<Match> find_best_match(const protocol::ListedInstance& record);

 private:
  void match_field(std::string_view field, std::string_view value, std::string_view search_term);

  std::string search_term_;
  std::string key_;  // `key_` and `value_` are the parts of a KEY=VALUE search.
  std::string value_;
  // The packed form of every matching instance contains `required_substring_`, which is a
  // prefilter.
  std::string required_substring_;
  std::optional<Match> best_match_;
  // `lowercase_buffer_` and `instance_` are reused across instances.
  std::string lowercase_buffer_;
  protocol::Instance instance_;
};

}  // namespace eurekapeer::http::dashboard
