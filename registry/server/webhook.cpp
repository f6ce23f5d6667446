#include "registry/server/webhook.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <nlohmann/json.hpp>

#include "registry/base/backoff.h"
#include "registry/base/crypto.h"
#include "registry/base/log.h"

namespace eurekapeer::server {
namespace {

using namespace std::chrono_literals;
using node::Event;

constexpr std::size_t kEventBatchSize = 1000;

// Escapes `text` for use inside a JSON string literal.
std::string escape_json_string(const std::string& text) {
  const std::string quoted_text =
      nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  return quoted_text.substr(1, quoted_text.size() - 2);
}

std::string render_body(const std::vector<Event>& events, const std::string& body_template) {
  std::vector<std::string> encoded_events;
  std::vector<std::string> descriptions;
  for (const Event& event : events) {
    encoded_events.push_back(event.encode_json());
    descriptions.push_back(event.format_summary());
  }
  const std::string summary_text = escape_json_string(absl::StrJoin(descriptions, "\n"));
  return absl::StrReplaceAll(
      body_template,
      {{"{{events}}", "[" + absl::StrJoin(encoded_events, ",") + "]"},
       {"{{count}}", std::to_string(events.size())},
       {"{{text}}", summary_text},
       {"{{markup}}",
        absl::StrReplaceAll(summary_text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}})}});
}

std::string sign_dingtalk_target(const std::string& target, const std::string& secret) {
  const auto now = std::chrono::system_clock::now().time_since_epoch() / 1ms;
  const std::string digest =
      absl::HexStringToBytes(base::compute_hmac_sha256(secret, fmt::format("{}\n{}", now, secret)));
  return fmt::format("{}{}timestamp={}&sign={}", target, target.contains("?") ? '&' : '?', now,
                     net::percent_encode(absl::Base64Escape(digest)));
}

// DingTalk blocks a robot for ten minutes if it posts more than 20 times in one minute.
std::chrono::milliseconds get_min_post_interval(const settings::WebhookSettings& settings) {
  const bool is_dingtalk =
      !settings.dingtalk_secret.empty() || settings.url->server.host.ends_with(".dingtalk.com");
  return is_dingtalk ? 3200ms : 0ms;
}

}  // namespace

Webhook::Webhook(node::Node& node, http::Metrics& metrics, std::string webhook_name,
                 settings::WebhookSettings settings, const net::HttpClient::Options& options)
    : node_(node),
      metrics_(metrics),
      webhook_name_(std::move(webhook_name)),
      settings_(std::move(settings)),
      client_(settings_.url->server, options),
      revision_(node.get_revision()),
      change_waiter_(node.get_change_notifier(), [this] { sender_.interrupt_wait(); }),
      sender_([this] { return run_iteration(); }) {}

Webhook::~Webhook() {
  stop_source_.request_stop();
  sender_.stop_thread();
  change_waiter_.disarm_callback();
}

std::chrono::milliseconds Webhook::run_iteration() {
  // After an idle period, delay the first event by `batch_delay` so that later events share its
  // batch.
  if (std::exchange(is_idle_, false)) return settings_.batch_delay;
  if (failure_count_ == 0) {
    const bool has_more_events = collect_events();
    if (batch_.size() < settings_.batch_size && has_more_events) return 0ms;
    if (batch_.empty()) return sleep_until_changed();
  }
  const bool is_batch_full = batch_.size() == settings_.batch_size;
  const auto result = post_batch();
  if (!result && ++failure_count_ <= settings_.max_retries) {
    return std::max<std::chrono::milliseconds>(
        base::Backoff{2 * settings_.batch_delay, 1min}.get_delay(failure_count_),
        get_min_post_interval(settings_));
  }
  if (!result && !stop_source_.stop_requested()) {
    base::log_warning("webhook {} dropped {} events: {}", webhook_name_, batch_.size(),
                      result.error());
    metrics_.count_dropped_events(batch_.size());
  }
  batch_.clear();
  failure_count_ = 0;
  return std::max(is_batch_full ? 0ms : settings_.batch_delay, get_min_post_interval(settings_));
}

std::chrono::milliseconds Webhook::sleep_until_changed() {
  change_waiter_.arm_callback();
  is_idle_ = node_.get_revision() == revision_;
  if (is_idle_) return 1h;
  change_waiter_.disarm_callback();
  return settings_.batch_delay;
}

// Appends events to `batch_`. Returns whether the change feed has more events.
bool Webhook::collect_events() {
  node::ChangePage changes = node_.get_changes_after(revision_, kEventBatchSize);
  const auto& last_leader_contact_time = changes.leader_response_time;
  if (!last_leader_contact_time) metrics_.count_dropped_events(changes.missed_count);
  revision_ += changes.missed_count;
  const node::EventFilter filter{settings_.events, settings_.apps};
  for (Event& event : changes.events) {
    // Retain events that the leader may not have sent yet, in case the leader fails.
    if (last_leader_contact_time &&
        event.time.steady + settings_.batch_delay >= *last_leader_contact_time)
      return false;
    if (batch_.size() == settings_.batch_size) break;
    revision_ = event.number;
    if (!last_leader_contact_time && filter.matches_event(event))
      batch_.push_back(std::move(event));
  }
  return changes.events.size() == kEventBatchSize;
}

// The error omits the URL, which is a secret for most receivers.
std::expected<void, std::string> Webhook::post_batch() const {
  const std::string& secret = settings_.dingtalk_secret;
  const std::string& target = settings_.url->target;
  const net::ClientResponse reply = client_.send_request(
      {.method = "POST",
       .target = secret.empty() ? target : sign_dingtalk_target(target, secret),
       .body = render_body(batch_, settings_.body_template)},
      stop_source_.get_token());
  if (!reply.is_success()) return std::unexpected(reply.format_summary());
  // DingTalk reports errors with status 200.
  const auto reply_json = nlohmann::json::parse(reply.body, nullptr, false);
  const auto error_code = reply_json.find("errcode");
  if (error_code == reply_json.end() || *error_code == 0) return {};
  return std::unexpected("the receiver returned errcode " + error_code->dump());
}

}  // namespace eurekapeer::server
