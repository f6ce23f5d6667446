#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "operator/kube/object.h"

// The fields that the bridge caches of the objects that it watches.
namespace eurekapeer::bridge {

// Label selector for the Services to export.
inline constexpr const char* kExportSelector = "eurekapeer.io/export=true";

// Label on imported objects. Its value is the bridge's name.
inline constexpr std::string_view kImportLabel = "eurekapeer.io/imported-by";

struct Service {
  struct Port {
    std::string name;  // `name` may be empty if the Service has only one port.
    std::uint16_t number = 0;
    std::uint16_t node_port = 0;
    std::string protocol;  // The port's appProtocol, in lower case.

    bool operator==(const Port&) const = default;
  };

  kube::ObjectKey key;
  std::string uid;
  std::string primary_ip_family = "IPv4";
  std::vector<Port> ports;  // The Service's TCP ports.
  kube::StringMap options;  // The eurekapeer.io annotations, without their prefix.
  kube::StringMap metadata;
  std::string cluster_ip;
  std::vector<std::string>
      load_balancers;  // The IP addresses or host names in `status.loadBalancer`.
  bool is_imported = false;

  static Service from_object(const kube::Json& object);
  bool operator==(const Service&) const = default;
};

// A host whose root path routes to a Service.
struct Route {
  std::string service;
  std::string host;
  bool has_tls = false;

  bool operator==(const Route&) const = default;
};

struct Ingress {
  std::vector<Route> routes;

  static Ingress from_object(const kube::Json& object);
  bool operator==(const Ingress&) const = default;
};

struct HttpRoute {
  std::vector<Route> routes;

  static HttpRoute from_object(const kube::Json& object);
  bool operator==(const HttpRoute&) const = default;
};

}  // namespace eurekapeer::bridge
