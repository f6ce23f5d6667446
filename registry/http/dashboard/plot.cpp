#include "registry/http/dashboard/plot.h"

#include <algorithm>
#include <cmath>

namespace eurekapeer::http::dashboard {
namespace {

using node::HeartbeatRate;

// Returns an even multiple of a power of ten above `max_rate`, so that the axis midpoint is also a
// round number.
double compute_axis_max(double max_rate) {
  const double step = 2 * std::pow(10, std::floor(std::log10(std::max(max_rate / 2, 1.0))));
  return step * (std::floor(max_rate / step) + 1);
}

}  // namespace

// `rates[0]` has no measured rate, so the plot starts at `rates[1]`.
Html render_heartbeat_plot(const std::deque<HeartbeatRate>& rates, protocol::Timestamp now) {
  if (rates.size() < 3)
    return format_html(R"(<p class="quiet">The plot starts in a few seconds.</p>)");
  double max_rate = 0;
  for (const HeartbeatRate& rate : rates)
    max_rate = std::max({max_rate, rate.received_per_minute, rate.expected_per_minute});
  const double axis_max = compute_axis_max(max_rate);
  const auto step_count = std::ssize(rates) - 2;
  const auto format_points = [&](double HeartbeatRate::* rate_field) {
    std::string points;
    for (std::ptrdiff_t i = 0; i <= step_count; ++i) {
      points += fmt::format("{:.1f},{:.1f} ",
                            100.0 * static_cast<double>(i) / static_cast<double>(step_count),
                            100 - 100 * rates[i + 1].*rate_field / axis_max);
    }
    return points;
  };
  const auto format_rounded = [](double value) { return format_count(std::lround(value)); };
  return format_html(
      R"(<div class="plot"><div class="scale"><span>{0}</span><span>{1}</span><span>0</span></div>)"
      R"(<svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="Heartbeats heard and expected">)"
      R"(<path d="M0 0H100M0 50H100M0 100H100"/><polygon points="0,100 {2}100,100"/>)"
      R"(<polyline class="expected" points="{3}"/><polyline class="heard" points="{2}"/></svg>)"
      R"(<div class="times">{4}{5}</div></div>)"
      R"(<p class="legend"><span class="heard">{6} heard</span><span class="expected">{7} expected</span></p>)",
      format_rounded(axis_max), format_rounded(axis_max / 2),
      format_points(&HeartbeatRate::received_per_minute),
      format_points(&HeartbeatRate::expected_per_minute),
      render_clock_time(now -
                        std::chrono::milliseconds(HeartbeatRate::kInterval * step_count).count()),
      render_clock_time(now), format_rounded(rates.back().received_per_minute),
      format_rounded(rates.back().expected_per_minute));
}

}  // namespace eurekapeer::http::dashboard
