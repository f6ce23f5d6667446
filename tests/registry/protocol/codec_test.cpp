#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <random>

#include "registry/protocol/batch.h"
#include "registry/protocol/decode.h"
#include "registry/protocol/encode.h"
#include "registry/protocol/fields.h"
#include "registry/protocol/packed.h"

namespace eurekapeer::protocol {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

// Decodes a minimal valid registration with `overrides` merged in.
Instance decode_with_overrides(const char* overrides) {
  json fields = {{"app", "orders"},
                 {"hostName", "h"},
                 {"ipAddr", "192.0.2.1"},
                 {"dataCenterInfo", {{"name", "MyOwn"}}}};
  fields.update(json::parse(overrides));
  return decode_instance(json{{"instance", fields}}.dump(), Format::json);
}

Instance make_random_instance(std::mt19937& generator) {
  const auto make_random_text = [&] {
    static constexpr std::array kParts{"a", "Z", "9", "_", "$", "<",  "&",  "\"",  "'",      "\\",
                                       ":", "/", "-", ".", "É", "订", "😀", "]]>", "_.0041", "x y"};
    std::string random_text;
    for (auto remaining_count = 1 + generator() % 5; remaining_count > 0; --remaining_count)
      random_text += kParts.at(generator() % kParts.size());
    return random_text;
  };
  Instance instance;
  for (const TextField& field : kTextFields) instance.*field.member = make_random_text();
  instance.app = normalize_app_name(instance.app);
  instance.app_group = normalize_app_name(instance.app_group);
  instance.port = {static_cast<std::uint16_t>(generator()), generator() % 2 == 0};
  instance.country_id = static_cast<std::int32_t>(generator());
  instance.data_center = static_cast<DataCenter>(generator() % 3);
  if (instance.data_center == DataCenter::amazon)
    instance.amazon_metadata = {{"instance-id", make_random_text()}};
  for (auto remaining_count = generator() % 4; remaining_count > 0; --remaining_count)
    instance.metadata[make_random_text()] = make_random_text() + "\r\n\t";
  instance.renewal_seconds = 5;
  instance.last_dirty_timestamp = static_cast<Timestamp>(generator());
  instance.server_fields.status = static_cast<Status>(generator() % 5);
  return instance;
}

TEST(Codecs, RoundTripRandomInstances) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 generator(seed);
    const Instance instance = make_random_instance(generator);
    for (const Format format : {Format::json, Format::xml}) {
      ASSERT_EQ(decode_instance(encode_instance(instance, format), format), instance);
    }
    ASSERT_EQ(PackedInstance::from_bytes(PackedInstance(instance).get_bytes()).to_instance(),
              instance);
    const ReplicationBatch batch{
        {.kind = ReplicationTask::Kind::registration, .instance = instance}};
    ASSERT_EQ(decode_batch(encode_batch(batch)).at(0).instance, instance);
  }
}

TEST(Decode, AcceptsEveryClientPortFormat) {
  const std::pair<const char*, Port> cases[] = {
      {R"({})", {7001, true}},
      {R"({"port": null})", {7001, true}},
      {R"({"port": 80})", {80, true}},
      {R"({"port": "80"})", {80, true}},
      {R"({"port": {"$": 80.0}})", {80, true}},
      {R"({"port": {"$": "80", "@enabled": false}})", {80, false}},
      {R"({"port": {"@enabled": "true", "$": 80}})", {80, true}},
      {R"({"port": {"$": "", "@enabled": "false"}})", {7001, false}},
  };
  for (const auto& [overrides, port] : cases)
    EXPECT_EQ(decode_with_overrides(overrides).port, port) << overrides;
}

TEST(Decode, ResolvesEffectiveInstanceId) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"instanceId": "a"})", "a"},
      {R"({"instanceId": ""})", "h"},
      {R"({"metadata": {"instanceId": "a"}})", "h:a"},
      {R"({"metadata": {"instanceId": "h:a"}})", "h:a"},
      {R"({"dataCenterInfo": {"name": "Amazon", "metadata": {"instance-id": "i-1"}}})", "i-1"},
      {R"({"dataCenterInfo": {"@class": "anything", "name": "Amazon"}})", "h"},
  };
  for (const auto& [overrides, id] : cases)
    EXPECT_EQ(decode_with_overrides(overrides).id, id) << overrides;
}

TEST(Decode, NormalisesFieldsAndAppliesDefaults) {
  const Instance instance = decode_with_overrides(R"({
      "app": "café", "status": "up", "overriddenstatus": "DOWN", "extra": {"a": [{"b": 1}]},
      "leaseInfo": {"durationInSecs": 0, "evictionDurationInSecs": 5, "renewalTimestamp": "1"},
      "metadata": {"@class": "x", "n": 1, "f": 1.5, "b": true, "z": null, "o": {}},
      "lastDirtyTimestamp": "17", "lastUpdatedTimestamp": "-1e99"})");
  EXPECT_EQ(instance.app, "CAFÉ");
  EXPECT_EQ(instance.server_fields, (ServerFields{Status::unknown, Status::down}));
  EXPECT_EQ(instance.lease_seconds, 90);
  EXPECT_EQ(instance.metadata,
            (Metadata{{"n", "1"}, {"f", "1.5"}, {"b", "true"}, {"z", "null"}, {"o", "{}"}}));
  EXPECT_EQ(instance.last_dirty_timestamp, 17);
}

TEST(Decode, ReportsInvalidFieldInError) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"hostName": " ", "instanceId": "a"})", "Missing hostname"},
      {R"({"dataCenterInfo": null})", "Missing dataCenterInfo"},
      {R"({"dataCenterInfo": {}})", "Missing dataCenterInfo Name"},
      {R"({"dataCenterInfo": {"name": "Azure"}})", "MyOwn, Netflix or Amazon"},
      {R"({"instanceId": "a\u0001"})", "control character"},
      {R"({"instanceId": {}})", "instanceId must be a scalar"},
      {R"({"countryId": 3000000000})", "countryId must be"},
      {R"({"lastDirtyTimestamp": 999999999999999999})", "lastDirtyTimestamp must be"},
  };
  for (const auto& test_case : cases) {
    EXPECT_THAT([&] { decode_with_overrides(test_case.first); },
                ThrowsMessage<MalformedInput>(HasSubstr(test_case.second)));
  }
  for (const std::string& xml : {std::string("<instance><app>"), std::string(100'000, '<'),
                                 std::string("<instance><app>\xFF</app></instance>"),
                                 std::string("<instance><app>&#xD800;</app></instance>")}) {
    EXPECT_THROW(decode_instance(xml, Format::xml), MalformedInput);
  }
  EXPECT_THROW(decode_instance(std::string(100'000, '['), Format::json), MalformedInput);
}

TEST(Decode, ParsesListWithSpecialCharactersAndRejectsTruncatedList) {
  const std::string list_json =
      R"({"applications":{"apps__hashcode":"UP_1_","application":[{"name":"{",
      "instance":[{"app":"a"},{"app":"a","hostName":"}\"{\\","ipAddr":"1","dataCenterInfo":{"name":"MyOwn"}}]}]}})";
  const Applications applications = decode_applications(list_json, Format::json);
  EXPECT_EQ(applications.hash, "UP_1_");
  ASSERT_EQ(applications.instances.size(), 1U);
  EXPECT_EQ(applications.instances[0].host_name, "}\"{\\");
  for (std::size_t prefix_length = 0; prefix_length < list_json.size(); ++prefix_length) {
    EXPECT_THROW(decode_applications(list_json.substr(0, prefix_length), Format::json),
                 MalformedInput)
        << prefix_length;
  }
}

TEST(Batch, ReportsDecodeErrorOnlyForInvalidTasks) {
  const ReplicationBatch batch = decode_batch(R"({"replicationList": [
      {"action": "Explode"}, {"action": "Register"}, {"action": "Cancel", "appName": "a"}]})");
  ASSERT_EQ(batch.size(), 3U);
  EXPECT_EQ(batch[0].decode_error, "Missing action");
  EXPECT_EQ(batch[1].decode_error, "Missing instanceInfo");
  EXPECT_EQ(batch[2].decode_error, std::nullopt);
  EXPECT_THROW(decode_batch("{}"), MalformedInput);
}

}  // namespace
}  // namespace eurekapeer::protocol
