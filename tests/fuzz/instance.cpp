#include <absl/strings/str_replace.h>

#include "registry/protocol/decode.h"
#include "registry/protocol/encode.h"
#include "registry/protocol/fields.h"
#include "registry/protocol/packed.h"
#include "tests/fuzz/documents.h"

namespace eurekapeer::fuzz {
namespace {

using namespace protocol;

void remove_invalid_xml_characters(std::string& text) {
  text = absl::StrReplaceAll(text, {{"\uFFFE", ""}, {"\uFFFF", ""}});
  std::erase_if(text,
                [](unsigned char c) { return c < ' ' && c != '\t' && c != '\n' && c != '\r'; });
}

// Returns `instance` as expected after a round trip through `format`, with the changes listed in
// docs/compatibility.md and those of the stock server's parser.
Instance make_expected_instance(Format format, Instance instance) {
  if (instance.renewal_seconds == 0) instance.renewal_seconds = kDefaultRenewalSeconds;
  if (format == Format::json) {
    instance.app_group = normalize_app_name(instance.app_group);
    return instance;
  }
  for (const TextField& field : kTextFields) remove_invalid_xml_characters(instance.*field.member);
  for (Metadata* metadata : {&instance.amazon_metadata, &instance.metadata}) {
    metadata->erase("");
    for (auto& [key, value] : *metadata) remove_invalid_xml_characters(value);
  }
  if (instance.sid == "na" || instance.sid == "unknown") instance.sid.clear();
  if (const auto id_iterator = instance.amazon_metadata.find("instance-id");
      id_iterator != instance.amazon_metadata.end() && id_iterator->second.empty()) {
    id_iterator->second = instance.id;
  }
  return instance;
}

}  // namespace

// Parses `input` as a JSON or XML registration.
bool fuzz_instance(std::string_view input) {
  const Format input_format = input.starts_with('<') ? Format::xml : Format::json;
  Instance decoded_instance;
  try {
    decoded_instance = decode_instance(input, input_format);
  } catch (const MalformedInput&) {
    return false;
  }
  for (const Format format : kFormats) {
    const std::string encoded_instance = encode_instance(decoded_instance, format);
    require_well_formed(encoded_instance, format);
    require_invariant(decode_instance(encoded_instance, format) ==
                          make_expected_instance(format, decoded_instance),
                      "encoding and decoding preserve the instance: " + encoded_instance);
  }
  Instance unpacked_instance =
      PackedInstance::from_bytes(PackedInstance(decoded_instance).get_bytes()).to_instance();
  unpacked_instance.server_fields = decoded_instance.server_fields;
  require_invariant(unpacked_instance == decoded_instance,
                    "packing and unpacking preserve the instance");
  return true;
}

}  // namespace eurekapeer::fuzz
