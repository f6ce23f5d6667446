#pragma once

#include <deque>

#include "registry/http/dashboard/html.h"
#include "registry/node/health_tracker.h"

namespace eurekapeer::http::dashboard {

// Plots the received and expected heartbeat rates, with value and time axes.
Html render_heartbeat_plot(const std::deque<node::HeartbeatRate>& rates, protocol::Timestamp now);

}  // namespace eurekapeer::http::dashboard
