#pragma once

#include "registry/http/context.h"

namespace eurekapeer::http {

// Streams server-sent events, starting now or after the Last-Event-ID. Throws
// protocol::MalformedInput. The login's view is re-read through `get_settings`, since it may be
// restricted while the stream is open.
net::Response get_events(const RequestContext& context, std::function<SettingsPtr()> get_settings);

}  // namespace eurekapeer::http
