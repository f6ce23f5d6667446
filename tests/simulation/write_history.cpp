#include "tests/simulation/write_history.h"

#include <ranges>

namespace eurekapeer::simulation {

using WriteOrder = WriteHistory::WriteOrder;

void WriteHistory::record_write(const Host& host, std::string value, std::string client_address) {
  observed_indexes_[host.process_id] = writes_.size();
  writes_.push_back({std::move(value), std::move(client_address), host.process_id,
                     mesh_.get_clock_reading(host)});
}

WriteOrder WriteHistory::observe_value(const Host& host, std::string_view observed_value) {
  std::size_t& observed_index = observed_indexes_[host.process_id];
  for (std::size_t later_index = observed_index; later_index < writes_.size(); ++later_index) {
    if (writes_[later_index].value != observed_value) continue;
    observed_index = later_index;
    return WriteOrder::valid;
  }
  for (std::size_t older_index = 1; older_index < observed_index; ++older_index) {
    if (writes_[older_index].value != observed_value) continue;
    // An empty value does not identify which of several removals a server has applied.
    for (const Write& later_write : writes_ | std::views::drop(observed_index)) {
      if (later_write.value != writes_[observed_index].value) continue;
      const WriteOrder order = explain_reversal(older_index, later_write);
      if (order == WriteOrder::invalid) continue;
      observed_index = older_index;
      return order;
    }
  }
  return WriteOrder::invalid;
}

void WriteHistory::propagate_latest_write() {
  std::size_t latest_index = 0;
  for (const Host& host : mesh_.hosts)
    latest_index = std::max(latest_index, get_observed_index(host));
  for (const Host& host : mesh_.hosts) observed_indexes_[host.process_id] = latest_index;
}

bool WriteHistory::has_lost_write(std::string_view instance_id,
                                  std::optional<std::string_view> value) const {
  return std::ranges::any_of(writes_ | std::views::drop(1), [&](const Write& write) {
    return (!value || write.value == *value) &&
           mesh_.is_write_lost(instance_id, write.process_id, write.clock_reading.time);
  });
}

Instant WriteHistory::get_observed_write_time(const Host& host) const {
  return writes_[get_observed_index(host)].clock_reading.time;
}

Duration WriteHistory::compute_apparent_age(const Host& host) const {
  const Write& write = writes_[get_observed_index(host)];
  return scheduler_.get_current_time() - write.clock_reading.time +
         mesh_.get_clock_reading(host).error.get_total() - get_clock_error(write).get_total();
}

WriteOrder WriteHistory::explain_reversal_with(const WriteHistory& compared_history,
                                               const Host& host) const {
  if (compared_history.get_observed_write_time(host) < get_observed_write_time(host))
    return compared_history.explain_reversal_with(*this, host);
  return explain_reversal(get_observed_index(host),
                          compared_history.writes_[compared_history.get_observed_index(host)]);
}

WriteOrder WriteHistory::explain_reversal(std::size_t earlier_index,
                                          const Write& later_write) const {
  const std::string& client_address = writes_[earlier_index].client_address;
  const ClockError later_error = get_clock_error(later_write);
  for (std::size_t write_index = earlier_index; write_index > 0; --write_index) {
    const Write& write = writes_[write_index];
    if (write_index != earlier_index &&
        (client_address.empty() || write.client_address != client_address))
      continue;
    const ClockError error = get_clock_error(write);
    const Duration interval =
        later_write.clock_reading.time - write.clock_reading.time - ClockModel::kResolution;
    if (error.get_total() - later_error.get_total() < interval) continue;
    return error.source_offset - later_error.source_offset >= interval
               ? WriteOrder::reversed_by_clock_offset
               : WriteOrder::reversed_by_message_delay;
  }
  return WriteOrder::invalid;
}

ClockError WriteHistory::get_clock_error(const Write& write) const {
  return mesh_.get_clock_model(write.process_id).get_corrected_error(write.clock_reading);
}

std::size_t WriteHistory::get_observed_index(const Host& host) const {
  const auto iterator = observed_indexes_.find(host.process_id);
  return iterator == observed_indexes_.end() ? 0 : iterator->second;
}

}  // namespace eurekapeer::simulation
