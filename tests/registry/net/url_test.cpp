#include "registry/net/url.h"

#include <gtest/gtest.h>

namespace eurekapeer::net {
namespace {

TEST(Url, NormalisesParsedUrl) {
  const std::pair<const char*, const char*> cases[] = {
      {" HTTP://Host/eureka ", "http://host:80/eureka/"},
      {"https://host", "https://host:443/"},
      {"http://[::1]:8761/eureka/", "http://[::1]:8761/eureka/"},
      {"http://me:p%40ss@host:1/", "http://me:p%40ss@host:1/"},
      {"http://me:p@s/s:%@host:1/", "http://me:p%40s%2Fs%3A%25@host:1/"},
  };
  for (const auto& [input, expected] : cases)
    EXPECT_EQ(Url::parse(input).to_string_with_login(), expected);
}

TEST(Url, RejectsInvalidUrlWithoutLeakingPassword) {
  for (const char* input : {"me:hush@host", "ftp://me:hush@host", "http://me:hush@",
                            "http://me:hush", "http://me:hush@host:0", "http://me:hush@[::1",
                            "http://me:hush@h/?q", "http://me:hush@a b/", "http"}) {
    try {
      ADD_FAILURE() << Url::parse(input).to_string();
    } catch (const std::invalid_argument& error) {
      EXPECT_EQ(std::string(error.what()).find("hush"), std::string::npos);
    }
  }
}

TEST(Query, DecodesParametersInOrder) {
  EXPECT_EQ(parse_query("a=1+2&&b&a=%2B%zz%"),
            (QueryParameters{{"a", "1 2"}, {"b", ""}, {"a", "+%zz%"}}));
}

}  // namespace
}  // namespace eurekapeer::net
