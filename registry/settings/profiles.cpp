#include "registry/settings/profiles.h"

#include <fmt/format.h>

#include <algorithm>

#include "registry/base/text.h"
#include "registry/settings/placeholders.h"

namespace eurekapeer::settings {
namespace {

constexpr std::size_t kMaxExpressionLength = 1000;
constexpr std::size_t kMaxProfileCount = 100;

// Evaluates profiles joined by `,`, `|` and `&`, with `!` and parentheses.
class ProfileExpression {
 public:
  ProfileExpression(const Property& condition, const StringList& active_profiles)
      : origin_(condition.origin),
        remaining_text_(condition.value),
        active_profiles_(active_profiles) {}

  bool evaluate_expression() && {
    if (remaining_text_.size() > kMaxExpressionLength) throw_syntax_error();
    const bool result = evaluate_or();
    if (!text::trim_whitespace(remaining_text_).empty()) throw_syntax_error();
    return result;
  }

 private:
  bool evaluate_or() {
    bool result = evaluate_and();
    while (consume_symbol('|') || consume_symbol(',')) result |= evaluate_and();
    return result;
  }

  bool evaluate_and() {
    bool result = evaluate_term();
    while (consume_symbol('&')) result &= evaluate_term();
    return result;
  }

  bool evaluate_term() {
    if (consume_symbol('!')) return !evaluate_term();
    if (consume_symbol('(')) {
      const bool result = evaluate_or();
      if (!consume_symbol(')')) throw_syntax_error();
      return result;
    }
    const std::string_view profile_name =
        remaining_text_.substr(0, remaining_text_.find_first_of("|,&!()"));
    remaining_text_.remove_prefix(profile_name.size());
    return std::ranges::contains(active_profiles_, text::trim_whitespace(profile_name));
  }

  bool consume_symbol(char symbol) {
    remaining_text_ = text::trim_whitespace(remaining_text_);
    const bool is_match = remaining_text_.starts_with(symbol);
    if (is_match) remaining_text_.remove_prefix(1);
    return is_match;
  }

  [[noreturn]] void throw_syntax_error() const {
    throw Error(fmt::format(
        "{}: the profile expression is malformed or exceeds {} bytes; unparsed text: {}", origin_,
        kMaxExpressionLength, text::quote_text(remaining_text_)));
  }

  const std::string& origin_;
  std::string_view remaining_text_;
  const StringList& active_profiles_;
};

StringList parse_profile_names(const Property* property, const Properties& all_properties) {
  StringList profile_names;
  const std::string name_list =
      property != nullptr ? expand_placeholders(*property, all_properties) : "";
  for (const auto profile_name : text::split_nonempty(name_list, ',')) {
    if (!text::trim_whitespace(profile_name).empty())
      profile_names.emplace_back(text::trim_whitespace(profile_name));
  }
  return profile_names;
}

// Appends each of `profiles` to `active_profiles`, followed recursively by the members of its
// `spring.profiles.group`.
void add_profiles_recursively(const StringList& profiles, const Properties& all_properties,
                              StringList& active_profiles) {
  for (const std::string& profile : profiles) {
    if (std::ranges::contains(active_profiles, profile)) continue;
    if (active_profiles.size() == kMaxProfileCount)
      throw Error(fmt::format("too many active profiles: the limit is {}, exceeded by profile {}",
                              kMaxProfileCount, text::quote_text(profile)));
    active_profiles.push_back(profile);
    add_profiles_recursively(
        parse_profile_names(find_last(all_properties, "spring.profiles.group." + profile),
                            all_properties),
        all_properties, active_profiles);
  }
}

}  // namespace

bool Activation::is_document_active(const Properties& document) const {
  const Property* required_platform =
      find_last(document, "spring.config.activate.on-cloud-platform");
  if (required_platform != nullptr &&
      normalize_name(required_platform->value) != normalize_name(platform))
    return false;
  const Property* condition = find_last(document, "spring.config.activate.on-profile");
  if (condition == nullptr) condition = find_last(document, "spring.profiles");
  if (condition == nullptr || text::trim_whitespace(condition->value).empty()) return true;
  return profiles && ProfileExpression(*condition, *profiles).evaluate_expression();
}

StringList resolve_active_profiles(const Properties& base_properties,
                                   const Properties& all_properties) {
  StringList active_profiles;
  // All `spring.profiles.include` values accumulate. Before Spring Boot 2.4, profile-specific
  // documents could also set that key.
  for (auto property = all_properties.rbegin(); property != all_properties.rend(); ++property) {
    if (match_key(*property, "spring.profiles.include")) {
      add_profiles_recursively(parse_profile_names(&*property, all_properties), base_properties,
                               active_profiles);
    }
  }
  const auto add_profiles_from_key = [&](std::string_view key) {
    add_profiles_recursively(parse_profile_names(find_last(base_properties, key), base_properties),
                             base_properties, active_profiles);
  };
  add_profiles_from_key("spring.profiles.active");
  if (active_profiles.empty()) add_profiles_from_key("spring.profiles.default");
  if (active_profiles.empty())
    add_profiles_recursively({"default"}, base_properties, active_profiles);
  return active_profiles;
}

std::string detect_cloud_platform(const Properties& all_properties) {
  if (const Property* explicit_platform = find_last(all_properties, "spring.main.cloud-platform"))
    return explicit_platform->value;
  for (const auto& [variable, platform] : {std::pair("VCAP_APPLICATION", "cloud-foundry"),
                                           {"VCAP_SERVICES", "cloud-foundry"},
                                           {"DYNO", "heroku"},
                                           {"HC_LANDSCAPE", "sap"},
                                           {"NOMAD_ALLOC_ID", "nomad"},
                                           {"KUBERNETES_SERVICE_HOST", "kubernetes"},
                                           {"WEBSITE_SITE_NAME", "azure-app-service"}}) {
    if (find_last(all_properties, variable) != nullptr) return platform;
  }
  const Property* aws_environment = find_last(all_properties, "AWS_EXECUTION_ENV");
  return aws_environment != nullptr && aws_environment->value.starts_with("AWS_ECS") ? "aws-ecs"
                                                                                     : "none";
}

}  // namespace eurekapeer::settings
