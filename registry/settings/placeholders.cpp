#include "registry/settings/placeholders.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <expected>
#include <filesystem>
#include <random>

#include "registry/base/crypto.h"
#include "registry/base/text.h"
#include "registry/net/dns.h"

namespace eurekapeer::settings {
namespace {

// Returns whether `value` is a name between `open_delimiter` and `close_delimiter`.
bool is_delimited_name(std::string_view value, std::string_view open_delimiter,
                       std::string_view close_delimiter) {
  if (value.size() <= open_delimiter.size() + close_delimiter.size() ||
      !value.starts_with(open_delimiter) || !value.ends_with(close_delimiter)) {
    return false;
  }
  const auto name = text::trim_whitespace(value.substr(
      open_delimiter.size(), value.size() - open_delimiter.size() - close_delimiter.size()));
  // If `close_delimiter` is empty, only upper-case spelling distinguishes a variable from a
  // password.
  return std::ranges::all_of(name, [&](unsigned char c) {
    return std::isupper(c) != 0 || c == '_' ||
           (!close_delimiter.empty() && (std::isalnum(c) != 0 || c == '.' || c == '-'));
  });
}

// Fails if another tool should have decrypted or substituted `value`.
std::expected<void, std::string_view> check_unprocessed_value(std::string_view value) {
  value = text::trim_whitespace(value);
  if (value.starts_with("{cipher}") || value.starts_with("ENC(") || value.starts_with("ENC[") ||
      value.starts_with("$ANSIBLE_VAULT") || value.starts_with("vault:")) {
    return std::unexpected(
        "is encrypted for another tool; specify it as plain text, for example through a "
        "${VARIABLE}");
  }
  if (is_delimited_name(value, "@", "@"))
    return std::unexpected("is an unsubstituted Maven token; replace it with the value");
  return {};
}

// Resolves ${random.int}, ${random.int(10)} or ${random.int[1024,65536]}, and the `long` variants.
std::optional<std::string> generate_random_number(std::string_view name) {
  if (!name.starts_with("random.int") && !name.starts_with("random.long")) return std::nullopt;
  const auto range = name.substr(std::min(name.find_first_of("(["), name.size() - 1) + 1);
  const auto [first_argument, second_argument] =
      text::split_once(range.substr(0, range.find_first_of(")]")), ',');
  const auto parse_bound = [](std::string_view argument) {
    return text::to_number<std::int32_t>(text::trim_whitespace(argument));
  };
  const std::int64_t min_value =
      second_argument.empty() ? 0 : parse_bound(first_argument).value_or(0);
  const std::int64_t upper_bound =
      parse_bound(second_argument.empty() ? first_argument : second_argument).value_or(INT32_MAX);
  if (upper_bound <= min_value) return std::nullopt;
  std::random_device random_device;
  return std::to_string(std::uniform_int_distribution(min_value, upper_bound - 1)(random_device));
}

class Expander {
 public:
  Expander(const Property& property, const Properties& all_properties, StringList* warnings)
      : property_(property), all_properties_(all_properties), warnings_(warnings) {}

  std::string expand_placeholders(const Property& property) {
    if (const auto result = check_unprocessed_value(property.value); !result)
      report_error(result.error());
    expansion_stack_.push_back(normalize_name(property.name));
    std::string value = expand_placeholders(property.value);
    expansion_stack_.pop_back();
    return value;
  }

 private:
  std::string expand_placeholders(std::string_view text) {
    std::string expanded_text;
    for (auto start_offset = text.find("${"); start_offset != std::string_view::npos;
         start_offset = text.find("${")) {
      if (start_offset > 0 && text[start_offset - 1] == '\\') {
        expanded_text.append(text.substr(0, start_offset - 1)).append("${");
        text.remove_prefix(start_offset + 2);
        continue;
      }
      const std::size_t end_offset = find_closing_brace(text, start_offset);
      if (end_offset == std::string_view::npos) break;
      expanded_text.append(text.substr(0, start_offset))
          .append(
              resolve_placeholder(text.substr(start_offset + 2, end_offset - start_offset - 2)));
      text.remove_prefix(end_offset + 1);
    }
    return expanded_text.append(text);
  }

  static std::size_t find_closing_brace(std::string_view text, std::size_t start_offset) {
    int depth = 0;
    for (std::size_t i = start_offset; i < text.size(); ++i) {
      if (text[i] == '{') ++depth;
      if (text[i] == '}' && --depth == 0) return i;
    }
    return std::string_view::npos;
  }

  std::string resolve_placeholder(std::string_view placeholder) {
    if (++expansion_count_ > 200)
      throw Error(format_error("has a circular placeholder reference, or exceeds 200 expansions"));
    // `colon_index` skips the colons inside nested placeholders.
    std::size_t colon_index = 0;
    while (colon_index < placeholder.size() && placeholder[colon_index] != ':') {
      colon_index = placeholder[colon_index] == '{' ? find_closing_brace(placeholder, colon_index)
                                                    : colon_index + 1;
    }
    const bool has_fallback = colon_index < placeholder.size();
    const std::string placeholder_name = expand_placeholders(placeholder.substr(0, colon_index));
    // In `server.port: ${SERVER_PORT:8761}`, the name is a spelling of the key itself.
    const bool is_self_reference =
        has_fallback && std::ranges::contains(expansion_stack_, normalize_name(placeholder_name));
    if (const Property* referenced_property =
            is_self_reference ? nullptr : find_last(all_properties_, placeholder_name))
      return expand_placeholders(*referenced_property);
    if (auto value = resolve_builtin(placeholder_name)) return *value;
    if (has_fallback) return expand_placeholders(placeholder.substr(colon_index + 1));
    // `placeholder_name` may be part of a password, so it is reported only if it has the form of a
    // variable or key.
    const bool is_identifier =
        std::ranges::all_of(placeholder_name,
                            [](unsigned char c) { return std::isupper(c) != 0 || c == '_'; }) ||
        placeholder_name.contains(".");
    report_error(fmt::format("references {}, which is not set",
                             is_identifier ? text::quote_text(placeholder_name) : "a placeholder"));
    return fmt::format("${{{}}}", placeholder);
  }

  [[nodiscard]] std::optional<std::string> resolve_builtin(
      std::string_view placeholder_name) const {
    const std::string key = normalize_name(placeholder_name);
    if (key == "springcloudclienthostname") return net::get_local_host_name();
    if (key == "springcloudclientipaddress") return net::get_local_address();
    if (key == "randomvalue" || key == "randomuuid") return base::generate_token(16);
    if (placeholder_name == "user.dir") return std::filesystem::current_path();
    if (placeholder_name == "java.io.tmpdir") return "/tmp";
    if (placeholder_name == "PID") return std::to_string(getpid());
    const Property* home_property =
        placeholder_name == "user.home" ? find_last(all_properties_, "HOME") : nullptr;
    return home_property != nullptr ? home_property->value
                                    : generate_random_number(placeholder_name);
  }

  [[nodiscard]] std::string format_error(std::string_view message) const {
    return fmt::format("{}: {} {}", property_.origin, property_.name, message);
  }

  void report_error(std::string_view message) const {
    if (warnings_ == nullptr) throw Error(format_error(message));
    warnings_->push_back(format_error(message));
  }

  const Property& property_;
  const Properties& all_properties_;
  StringList* warnings_;
  StringList expansion_stack_;  // The keys whose values are being expanded.
  int expansion_count_ = 0;
};

}  // namespace

std::string expand_placeholders(const Property& property, const Properties& all_properties,
                                StringList* warnings) {
  return Expander(property, all_properties, warnings).expand_placeholders(property);
}

std::set<std::string> collect_placeholder_names(const Properties& all_properties) {
  std::set<std::string> names;
  for (const Property& property : all_properties) {
    const std::string_view value = property.value;
    for (auto offset = value.find("${"); offset != std::string_view::npos;
         offset = value.find("${", offset)) {
      offset += 2;
      names.insert(
          normalize_name(value.substr(offset, value.find_first_of(":}$", offset) - offset)));
    }
  }
  return names;
}

bool is_template_variable(std::string_view value) {
  using Delimiters = std::pair<std::string_view, std::string_view>;
  return std::ranges::any_of(std::array<Delimiters, 8>{{{"$", ""},
                                                        {"$(", ")"},
                                                        {"%", "%"},
                                                        {"{{", "}}"},
                                                        {"#{", "}"},
                                                        {"#{", "}#"},
                                                        {"<%=", "%>"},
                                                        {"__", "__"}}},
                             [&](const Delimiters& delimiters) {
                               return is_delimited_name(value, delimiters.first, delimiters.second);
                             });
}

}  // namespace eurekapeer::settings
