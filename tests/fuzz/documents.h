#pragma once

#include <expat.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "registry/protocol/writer.h"
#include "tests/fuzz/targets.h"

namespace eurekapeer::fuzz {

inline constexpr std::array kFormats{protocol::Format::json, protocol::Format::xml};

// Validates `document` with strict parsers that are independent of the product's codecs.
inline void require_well_formed(const std::string& document, protocol::Format format) {
  if (format == protocol::Format::json)
    return require_invariant(nlohmann::json::accept(document),
                             "output is well-formed JSON: " + document);
  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(
      XML_ParserCreateNS("UTF-8", ' '), XML_ParserFree);
  require_invariant(XML_Parse(parser.get(), document.data(), static_cast<int>(document.size()),
                              1) == XML_STATUS_OK,
                    "output is well-formed XML: " + document);
}

}  // namespace eurekapeer::fuzz
