#include "registry/http/dashboard/instance_matcher.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "registry/base/text.h"

namespace eurekapeer::http::dashboard {

InstanceMatcher::InstanceMatcher(std::string_view search_text)
    : search_term_(text::to_lower(search_text)) {
  const auto [key, value] = text::split_once(search_term_, '=');
  if (search_term_.contains('=')) {
    key_ = text::trim_whitespace(key);
    value_ = text::trim_whitespace(value);
  }
  // The packed form stores a port as a number, separately from its host.
  const std::string_view host = std::string_view(search_term_).substr(0, search_term_.rfind(':'));
  required_substring_ = key_.empty() ? host : key_;
  std::erase_if(required_substring_,
                [&](char c) { return search_term_.starts_with('[') && (c == '[' || c == ']'); });
}

std::optional<InstanceMatcher::Match> InstanceMatcher::find_best_match(
    const protocol::ListedInstance& record) {
  best_match_.reset();
  const std::string_view status = to_string(record.server_fields.status);
  if (text::is_equal_ignoring_case(status, search_term_))
    return Match{Rank::exact, "status", std::string(status)};
  lowercase_buffer_ = record.instance.get_bytes();
  absl::AsciiStrToLower(&lowercase_buffer_);
  if (!lowercase_buffer_.contains(required_substring_)) return std::nullopt;

  record.unpack_into(instance_);
  const protocol::Instance& instance = instance_;
  for (const auto& [field, value] : {std::pair("id", &instance.id),
                                     {"app", &instance.app},
                                     {"address", &instance.ip},
                                     {"host", &instance.host_name},
                                     {"VIP", &instance.vip}}) {
    match_field(field, *value, search_term_);
  }
  for (const protocol::Port port : {instance.port, instance.secure_port}) {
    if (!port.is_enabled || !search_term_.contains(':')) continue;
    match_field("address",
                fmt::format(fmt::runtime(instance.ip.contains(':') ? "[{}]:{}" : "{}:{}"),
                            instance.ip, port.number),
                search_term_);
    match_field("host", fmt::format("{}:{}", instance.host_name, port.number), search_term_);
  }
  for (const auto& [key, value] : instance.metadata) {
    match_field(key, value,
                !key_.empty() && text::is_equal_ignoring_case(key, key_) ? value_ : search_term_);
    if (text::is_equal_ignoring_case(key, search_term_) && !best_match_)
      best_match_ = {Rank::whole_word, key, value};
  }
  match_field("home page", instance.home_page_url, search_term_);
  match_field("health check", instance.health_check_url, search_term_);
  return best_match_;
}

void InstanceMatcher::match_field(std::string_view field, std::string_view value,
                                  std::string_view search_term) {
  lowercase_buffer_ = value;
  absl::AsciiStrToLower(&lowercase_buffer_);
  const std::size_t match_index = lowercase_buffer_.find(search_term);
  if (match_index == std::string::npos) return;
  // A dot is a word character, so that 1.4 is not a whole-word match in 10.0.1.4.
  const auto is_word_character = [&](std::size_t index) {
    return index < value.size() && (absl::ascii_isalnum(value[index]) || value[index] == '.');
  };
  Rank rank =
      is_word_character(match_index - 1) || is_word_character(match_index + search_term.size())
          ? Rank::substring
          : Rank::whole_word;
  if (value.size() == search_term.size()) rank = Rank::exact;
  if (!best_match_ || rank < best_match_->rank)
    best_match_ = {rank, std::string(field), std::string(value)};
}

}  // namespace eurekapeer::http::dashboard
