#pragma once

#include "registry/node/caller_table.h"
#include "registry/node/node.h"

// The operations that use both a node and the table of its callers. They do no I/O.
namespace eurekapeer::node {

struct CallerIdentity {
  std::string login;
  std::string address;
  // `link_header` is set if the caller is another registry. It is the value of
  // `protocol::kCallersHeader`, or empty.
  std::optional<std::string> link_header;
};

// Returns the list for `request`, and records the fetch. Call after CallerTable::record_request().
ListResult serve_list(Node& node, CallerTable& callers, const CallerIdentity& caller,
                      ListRequest request, core::Instant now);

// Returns the callers of this server only. Takes time linear in the number of callers.
protocol::CallerReport build_caller_report(Node& node, const CallerTable& callers,
                                           const protocol::CallerFilter& filter, core::Instant now);

}  // namespace eurekapeer::node
