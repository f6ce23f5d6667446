#pragma once

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "operator/kube/api.h"
#include "registry/base/text.h"
#include "registry/net/server/http_server.h"

namespace eurekapeer::kube {

// A fake API server for one namespace, which stores the objects it receives and supports fault
// injection.
class FakeCluster {
 public:
  void put_object(const Kind& kind, const Json& object) {
    const std::scoped_lock lock(mutex_);
    objects_[std::string(kind.plural)][get_key(object).name] = object;
  }

  // Returns null if the object does not exist.
  Json get_object(const Kind& kind, const std::string& object_name) const {
    return api.get_object(kind, {"shop", object_name}).value_or(nullptr);
  }

  std::vector<Json> list_objects(const Kind& kind) const {
    std::vector<Json> objects;
    api.list_objects({kind, "shop"}, [&](const Json& object) { objects.push_back(object); });
    return objects;
  }

  // `call` has the form "PATCH services/web" or "GET pods". A `status` of 0 clears the failure.
  void inject_failure(const std::string& call, int status,
                      const std::string& message = "injected failure") {
    const std::scoped_lock lock(mutex_);
    failures_[call] = {.status = status, .body = Json{{"message", message}}.dump()};
  }

  [[nodiscard]] int get_request_count() const { return request_count_; }

 private:
  using Objects = std::map<std::string, Json>;

  static Json build_list(const Objects& objects, const net::QueryParameters& query) {
    Json list{{"metadata", {{"resourceVersion", "1"}}}};
    for (const auto& [object_name, object] : objects) {
      bool is_match = true;
      for (const std::string_view term :
           eurekapeer::text::split_nonempty(query.front().second, ',')) {
        const auto [label, label_value] = eurekapeer::text::split_once(term, '=');
        is_match &= get_string(object, {"metadata", "labels", label}) == label_value;
      }
      if (is_match) list["items"].push_back(object);
    }
    return list;
  }

  net::Response handle_request(const net::Request& request) {
    const std::scoped_lock lock(mutex_);
    ++request_count_;
    const std::string_view path =
        request.path.substr(request.path.find('/', request.path.find("/namespaces/") + 12) + 1);
    const net::Response& failure = failures_[fmt::format("{} {}", request.method, path)];
    if (failure.status != 0 && !failure.body.empty()) return failure;
    if (request.query.contains("watch=1")) return {};

    const auto [plural, subpath] = eurekapeer::text::split_once(path, '/');
    Objects& objects = objects_[std::string(plural)];
    std::string object_name(eurekapeer::text::split_once(subpath, '/').first);
    if (request.method == "GET") {
      if (object_name.empty())
        return {.body = build_list(objects, net::parse_query(request.query)).dump()};
      if (!objects.contains(object_name)) return {.status = 404};
      return {.body = objects[object_name].dump()};
    }
    const Json body = Json::parse(request.body);
    if (object_name.empty())
      object_name = body["metadata"].value("name", std::to_string(objects.size()));
    if (request.method != "PATCH") objects[object_name] = nullptr;
    objects[object_name].merge_patch(body);
    objects[object_name]["metadata"]["resourceVersion"] = std::to_string(request_count_);
    net::Response response{.body = objects[object_name].dump()};
    if (request.method == "DELETE") objects.erase(object_name);
    return response;
  }

  std::atomic<int> request_count_ = 0;
  std::mutex mutex_;
  std::map<std::string, Objects> objects_;  // Keyed by `Kind::plural`.
  std::map<std::string, net::Response> failures_;
  net::HttpServer server_{[this](const net::Request& request) { return handle_request(request); }};

 public:
  const Api api{{.server = {.host = "127.0.0.1", .port = server_.start_listening("127.0.0.1", 0)}}};
};

}  // namespace eurekapeer::kube
