// Registers as GREETER and, for each app name on standard input, prints the id of an UP instance.
#include <iostream>

#include "registry/client/discovery.h"
#include "registry/client/registration.h"

int main(int argc, char** argv) try {
  using namespace eurekapeer;
  if (argc != 2) return std::cerr << "usage: discover SERVICE_URL\n", 2;
  const auto print_error = [](const std::string& error) { std::cerr << error << '\n'; };

  client::Connection eureka({net::Url::parse(argv[1])});
  client::Registration self(eureka, client::instance_at("greeter", "127.0.0.1", 8080), print_error);
  client::Discovery others(eureka, {.zone = "a", .interval = std::chrono::seconds(1)}, print_error);

  for (std::string app; std::cin >> app;) {
    const auto instance = others.choose(app);
    std::cout << (instance ? instance->id : "none") << '\n';
  }
} catch (const std::invalid_argument& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
