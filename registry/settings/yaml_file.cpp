#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <set>
#include <sstream>

#include "registry/base/text.h"
#include "registry/settings/file_formats.h"
#include "registry/settings/settings.h"

namespace eurekapeer::settings {
namespace {

// kMaxNodeCount and kMaxDepth limit the expansion of YAML aliases, which is otherwise unbounded.
constexpr std::size_t kMaxNodeCount = 100'000;
constexpr int kMaxDepth = 50;

// Returns whether Spring, which parses YAML 1.1, reads `scalar` as a number or boolean and converts
// it back to different text.
bool is_converted_by_spring(std::string_view scalar) {
  const std::string lowercase_scalar = text::to_lower(scalar);
  if (lowercase_scalar == "true" || lowercase_scalar == "false") return lowercase_scalar != scalar;
  if (lowercase_scalar == "yes" || lowercase_scalar == "no" || lowercase_scalar == "on" ||
      lowercase_scalar == "off")
    return true;
  const auto has_only = [&](std::string_view allowed_characters, std::size_t start_index = 0) {
    return lowercase_scalar.size() > start_index &&
           lowercase_scalar.find_first_not_of(allowed_characters, start_index) == std::string::npos;
  };
  if (has_only("0123456789"))
    return lowercase_scalar.size() > 1 && lowercase_scalar.starts_with('0') && has_only("01234567");
  return (lowercase_scalar.starts_with("0x") && has_only("0123456789abcdef_", 2)) ||
         (has_only("0123456789_", lowercase_scalar.starts_with('+') ? 1 : 0) &&
          lowercase_scalar[0] != '_') ||
         (has_only("0123456789.e") && text::to_number<double>(lowercase_scalar) &&
          (lowercase_scalar.ends_with('0') || lowercase_scalar.contains("e")));
}

std::string get_error_hint(const std::string& text, const YAML::Mark& mark) {
  const auto offset = static_cast<std::size_t>(std::max(mark.pos, 0));
  const std::string_view content = text::strip_bom(text);
  if (offset < content.size() && content[offset] == '@') {
    return "; @...@ is an unsubstituted Maven token, so replace it with the value, or use the file "
           "in target/classes";
  }
  return text.contains("\n\t") ? "; indent with spaces, not tabs" : "";
}

class Flattener {
 public:
  explicit Flattener(const std::string& file) : file_(file) {}

  Properties flatten_document(const YAML::Node& document) {
    if (!document.IsMap() && !document.IsNull()) {
      throw Error(format_origin(document) + ": expected lines of the form `key: value`");
    }
    if (document.IsMap()) add_map("", document, 0);
    return std::exchange(properties_, {});
  }

 private:
  [[nodiscard]] std::string format_origin(const YAML::Node& node) const {
    return fmt::format("{}:{}", file_, node.Mark().line + 1);
  }

  void add_node(const std::string& property_name, const YAML::Node& key, const YAML::Node& value,
                int depth) {
    if (++node_count_ > kMaxNodeCount || depth > kMaxDepth) {
      throw Error(
          fmt::format("{}: the file is too large or too deeply nested: {} nodes (limit {}), depth "
                      "{} (limit {})",
                      format_origin(key), node_count_, kMaxNodeCount, depth, kMaxDepth));
    }
    if (value.IsMap()) return add_map(property_name, value, depth + 1);
    if (!value.IsSequence()) {
      properties_.push_back({property_name, value.IsNull() ? "" : value.Scalar(),
                             format_origin(key), false,
                             value.Tag() == "?" && is_converted_by_spring(value.Scalar())});
      return;
    }
    if (value.size() == 0) properties_.push_back({property_name, "", format_origin(key)});
    for (std::size_t i = 0; i < value.size(); ++i) {
      add_node(fmt::format("{}[{}]", property_name, i), key, value[i], depth + 1);
    }
  }

  void add_map(const std::string& prefix, const YAML::Node& map, int depth) {
    // Keys merged with `<<` are added first, so that the map's own keys override them.
    if (const YAML::Node merge_source = map["<<"]; merge_source && merge_source.IsSequence()) {
      for (std::size_t i = merge_source.size(); i > 0; --i)
        add_node(prefix, map, merge_source[i - 1], depth);
    } else if (merge_source) {
      add_node(prefix, map, merge_source, depth);
    }
    std::set<std::string> visited_keys;
    for (const auto& map_entry : map) {
      if (map_entry.first.IsMap()) {
        throw Error(format_origin(map_entry.first) +
                    ": {{ ... }} is an unrendered template expression");
      }
      const std::string& key = map_entry.first.Scalar();
      const std::string property_name =
          prefix.empty() || key.starts_with('[') ? prefix + key : prefix + "." + key;
      if (!visited_keys.insert(key).second) {
        throw Error(fmt::format("{}: duplicate key {}", format_origin(map_entry.first),
                                text::quote_text(property_name)));
      }
      if (key != "<<") add_node(property_name, map_entry.first, map_entry.second, depth);
    }
  }

  const std::string& file_;
  Properties properties_;
  std::size_t node_count_ = 0;
};

// At an unexpected comma, yaml-cpp emits empty documents at the same offset until memory is
// exhausted.
struct StallDetector final : YAML::EventHandler {
  using Mark = const YAML::Mark&;
  using Text = const std::string&;

  void OnDocumentStart(Mark mark) override {
    if (std::exchange(last_offset, mark.pos) == mark.pos)
      throw YAML::ParserException(mark, "unexpected character");
  }
  void OnDocumentEnd() override {}
  void OnNull(Mark, YAML::anchor_t) override {}
  void OnAlias(Mark, YAML::anchor_t) override {}
  void OnScalar(Mark, Text, YAML::anchor_t, Text) override {}
  void OnSequenceStart(Mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(Mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}

  int last_offset = -1;
};

std::vector<YAML::Node> load_documents(const std::string& text) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  for (StallDetector detector; parser.HandleNextDocument(detector);) {
  }
  return YAML::LoadAll(text);
}

}  // namespace

std::vector<Properties> parse_yaml(const std::string& text, const std::string& file) {
  try {
    Flattener flattener(file);
    std::vector<Properties> documents;
    for (const YAML::Node& document : load_documents(text)) {
      documents.push_back(flattener.flatten_document(document));
    }
    return documents;
  } catch (const YAML::Exception& error) {
    throw Error(fmt::format("{}:{}: not valid YAML: {}{}", file, error.mark.line + 1, error.msg,
                            get_error_hint(text, error.mark)));
  }
}

}  // namespace eurekapeer::settings
