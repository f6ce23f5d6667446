#include "registry/settings/overrides.h"

#include <fmt/format.h>

#include <set>

#include "registry/base/text.h"
#include "registry/settings/file_formats.h"
#include "registry/settings/settings.h"

namespace eurekapeer::settings {
namespace {

// Environment variables with JVM options, in ascending priority. The JVM reads all except
// JAVA_OPTS, which start scripts pass as arguments.
constexpr std::array kJavaVariables{"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "JAVA_OPTS",
                                    "_JAVA_OPTIONS"};

// Splits `line` at whitespace outside quotes.
StringList split_words(std::string_view line) {
  StringList words(1);
  char open_quote = 0;
  for (const char c : line) {
    if (open_quote != 0 ? c == open_quote : c == '"' || c == '\'') {
      open_quote = open_quote != 0 ? '\0' : c;
    } else if (open_quote == 0 && text::trim_whitespace({&c, 1}).empty()) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  return words;
}

Property parse_option(std::string_view option, std::string origin) {
  const auto [name, value] = text::split_once(option.substr(2), '=');
  return {std::string(name), std::string(value), std::move(origin)};
}

// Converts a list item such as SPRING_PROFILES_ACTIVE_0 to `[0]` form. Outside SPRING_ and
// SERVER_SSL_, a trailing number may be part of the name.
std::string convert_index_suffix(std::string_view variable) {
  const auto trimmed_name = variable.substr(0, variable.find_last_not_of('_') + 1);
  const auto separator_index = trimmed_name.rfind('_');
  const bool is_indexed =
      (trimmed_name.starts_with("SPRING_") || trimmed_name.starts_with("SERVER_SSL_")) &&
      text::to_number<unsigned>(trimmed_name.substr(separator_index + 1));
  return is_indexed ? fmt::format("{}[{}]", trimmed_name.substr(0, separator_index),
                                  trimmed_name.substr(separator_index + 1))
                    : std::string(variable);
}

}  // namespace

CollectedProperties collect_overrides(const PropertySources& sources) {
  CollectedProperties overrides;
  Properties environment_properties;
  for (const auto& [name, value] : sources.environment) {
    // Kubernetes sets SERVER_PORT to a tcp:// URL if a Service named `server` exists.
    if (value.starts_with("tcp://")) continue;
    environment_properties.push_back({convert_index_suffix(name), value, "the environment", true});
  }

  Properties java_options;
  for (const char* variable : kJavaVariables) {
    const auto iterator = sources.environment.find(variable);
    for (const std::string& word :
         split_words(iterator != sources.environment.end() ? iterator->second : "")) {
      if (word.starts_with("-D")) java_options.push_back(parse_option(word, variable));
    }
  }

  Properties arguments;
  std::set<std::string> argument_names;
  for (const std::string& argument : sources.arguments) {
    const bool is_java_option = argument.starts_with("-D");
    if ((!is_java_option && !argument.starts_with("--")) || !argument.contains("=")) {
      throw Error(fmt::format("invalid argument {}: expected --key=value",
                              text::quote_text(text::split_once(argument, '=').first)));
    }
    const Property& property = (is_java_option ? java_options : arguments)
                                   .emplace_back(parse_option(argument, "the command line"));
    if (is_java_option || argument_names.insert(property.name).second) continue;
    overrides.warnings.push_back(fmt::format(
        "--{} is repeated, and only the last value applies; separate list items with commas",
        property.name));
  }

  for (Properties* source : {&environment_properties, &java_options, &arguments})
    *source = join_lists(*source);
  Properties& all_properties = overrides.properties = std::move(environment_properties);
  all_properties.append_range(java_options);
  const Property* json_property = find_last(arguments, "spring.application.json");
  if (json_property == nullptr)
    json_property = find_last(all_properties, "spring.application.json");
  if (json_property != nullptr) {
    for (const Properties& document : parse_yaml(json_property->value, json_property->name)) {
      all_properties.append_range(join_lists(document));
    }
  }
  all_properties.append_range(arguments);
  return overrides;
}

}  // namespace eurekapeer::settings
