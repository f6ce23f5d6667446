#include "registry/protocol/document_node.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <nlohmann/json.hpp>
#include <pugixml.hpp>
#include <string>

#include "registry/base/text.h"
#include "registry/base/unicode.h"
#include "registry/protocol/instance.h"
#include "registry/protocol/xml_names.h"

namespace eurekapeer::protocol {
namespace {

class JsonNode final : public DocumentNode {
 public:
  explicit JsonNode(simdjson::dom::element element, bool is_in_array = false)
      : element_(element), is_array_item_(is_in_array) {}

  [[nodiscard]] Format get_format() const override { return Format::json; }
  [[nodiscard]] bool is_null() const override { return element_.is_null(); }

  [[nodiscard]] std::optional<std::string_view> get_text() const override {
    if (element_.is_string()) return element_.get_string().value_unsafe();
    if (element_.is_object() || element_.is_array()) return std::nullopt;
    if (element_.is_int64()) return literal_ = std::to_string(element_.get_int64().value_unsafe());
    return literal_ = simdjson::minify(element_);
  }

  void for_each_field(const Visitor& visitor) const override {
    if (!element_.is_object()) return;
    const simdjson::dom::object object = element_.get_object();
    for (const auto [name, value] : object) {
      if (value.is_array()) {
        for (const auto item : simdjson::dom::array(value)) visitor(name, JsonNode(item, true));
      } else {
        visitor(name, JsonNode(value));
      }
    }
  }

  [[nodiscard]] bool is_array_item() const override { return is_array_item_; }

  void for_each_text(
      const std::function<void(std::string_view, std::string_view)>& visitor) const override {
    if (!element_.is_object()) return;
    for (const auto [name, value] : simdjson::dom::object(element_)) {
      value.is_string() ? visitor(name, value.get_string().value_unsafe())
                        : visitor(name, simdjson::minify(value));
    }
  }

 private:
  simdjson::dom::element element_;
  bool is_array_item_;
  mutable std::string literal_;
};

// An XML element or attribute.
class XmlNode final : public DocumentNode {
 public:
  explicit XmlNode(pugi::xml_node element) : element_(element) {}
  explicit XmlNode(pugi::xml_attribute attribute) : text_(attribute.value()) {}

  [[nodiscard]] Format get_format() const override { return Format::xml; }
  [[nodiscard]] bool is_null() const override { return false; }

  [[nodiscard]] std::optional<std::string_view> get_text() const override {
    if (text_.empty()) {
      for (const auto child : element_) text_ += child.value();
    }
    return validate_utf8(text_);
  }

  void for_each_field(const Visitor& visitor) const override {
    for (const auto attribute : element_.attributes()) {
      const std::string_view attribute_name = validate_utf8(attribute.name());
      if (!attribute_name.starts_with("xmlns"))
        visitor(std::string("@").append(attribute_name), XmlNode(attribute));
    }
    for (const auto child : element_) {
      if (child.type() != pugi::node_element) continue;
      visitor(unescape_xml_name(validate_utf8(child.name())), XmlNode(child));
    }
  }

  void for_each_text(
      const std::function<void(std::string_view, std::string_view)>& visitor) const override {
    for_each_field([&](std::string_view name, const DocumentNode& value) {
      visitor(name, *value.get_text());
    });
  }

 private:
  // pugixml does not validate UTF-8, and character references can encode invalid code points.
  static std::string_view validate_utf8(std::string_view text) {
    if (!unicode::is_valid_utf8(text)) throw MalformedInput("invalid XML: text is not valid UTF-8");
    return text;
  }

  pugi::xml_node element_;
  mutable std::string text_;
};

LimitExceeded make_nesting_error(std::size_t max_depth) {
  return {"nesting depth", max_depth, "nesting"};
}

// simdjson does not report the position of a syntax error, so nlohmann::json parses `json` again.
std::string format_error_position(std::string_view json) {
  struct ErrorLocator : nlohmann::detail::json_sax_acceptor<nlohmann::json> {
    bool parse_error(std::size_t offset, const std::string& /*token*/,
                     const std::exception& /*error*/) {
      error_offset = offset;
      return false;
    }
    std::size_t error_offset = 0;
  } locator;
  if (nlohmann::json::sax_parse(json, &locator)) return "";
  const std::string_view prefix = json.substr(0, locator.error_offset - 1);
  return fmt::format(" at line {}, column {}", 1 + std::ranges::count(prefix, '\n'),
                     prefix.size() - prefix.rfind('\n'));
}

void parse_json(std::string_view body, std::size_t max_depth,
                const std::function<void(const DocumentNode&)>& on_document) {
  body = text::strip_bom(body);
  // simdjson may copy from a null pointer if `body` is empty.
  if (body.empty()) throw MalformedInput("invalid JSON: the document is empty");
  // A parser retains its buffers, so `reused_parser` handles only documents of at most
  // `kMaxReusedParserBytes`.
  constexpr std::size_t kMaxReusedParserBytes = 16384;
  thread_local simdjson::dom::parser reused_parser;
  simdjson::dom::parser temporary_parser;
  simdjson::dom::parser& parser =
      body.size() <= kMaxReusedParserBytes ? reused_parser : temporary_parser;
  // simdjson counts the document root as one nesting level, so its limit is `max_depth + 1`.
  if (parser.max_depth() != max_depth + 1 &&
      parser.allocate(body.size(), max_depth + 1) != simdjson::SUCCESS) {
    throw std::bad_alloc();
  }
  simdjson::dom::element root;
  const auto error = parser.parse(body.data(), body.size()).get(root);
  if (error == simdjson::DEPTH_ERROR) throw make_nesting_error(max_depth);
  if (error != simdjson::SUCCESS) {
    throw MalformedInput(fmt::format("invalid JSON{}: {}", format_error_position(body),
                                     simdjson::error_message(error)));
  }
  on_document(JsonNode(root));
}

struct DepthChecker final : pugi::xml_tree_walker {
  explicit DepthChecker(std::size_t max_depth) : depth_limit(max_depth) {}
  bool for_each(pugi::xml_node& node) override {
    return node.type() != pugi::node_element || static_cast<std::size_t>(depth()) < depth_limit;
  }
  std::size_t depth_limit;
};

void parse_xml(std::string_view body, std::size_t max_depth,
               const std::function<void(const DocumentNode&)>& on_document) {
  pugi::xml_document document;
  const auto parse_result = document.load_buffer(
      body.data(), body.size(), pugi::parse_default | pugi::parse_ws_pcdata_single);
  if (!parse_result) {
    throw MalformedInput(
        fmt::format("invalid XML at byte {}: {}", parse_result.offset, parse_result.description()));
  }
  if (DepthChecker checker(max_depth); !document.traverse(checker))
    throw make_nesting_error(max_depth);
  on_document(XmlNode(document));
}

}  // namespace

void DocumentNode::parse_document(std::string_view body, Format format, const InputLimits& limits,
                                  const std::function<void(const DocumentNode&)>& on_document) {
  (format == Format::json ? parse_json : parse_xml)(body, limits.max_nesting_depth, on_document);
}

}  // namespace eurekapeer::protocol
