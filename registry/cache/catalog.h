#pragma once

#include <absl/container/btree_set.h>

#include <deque>
#include <map>

#include "registry/cache/deferred_free_list.h"
#include "registry/cache/list_index.h"
#include "registry/cache/vip_keys.h"
#include "registry/protocol/view_filter.h"

namespace eurekapeer::cache {

// How the instances of another registry are listed on this server.
struct LinkRule {
  enum class Mode {
    fallback,  // An app's linked instances are listed while it has no other UP instance.
    merge,
    region,  // The link is merged unless the `regions` parameter omits it.
  };

  std::string name;
  Mode mode = Mode::fallback;

  bool operator==(const LinkRule&) const = default;
};

// A subset of a catalog's links, as a bit mask.
using LinkSet = std::uint64_t;
inline constexpr std::size_t kMaxLinkCount = 64;

// The source data of all views: the local instances, each link's instances, and a journal of recent
// changes to both. Not thread-safe.
class Catalog {
 public:
  struct Link {
    LinkRule rule;
    std::map<std::string, PagedList, std::less<>> apps;
    std::map<VipKey, PagedList> vips;
    absl::btree_set<protocol::InstanceKey> ids;  // Each element is (instance id, app).

    [[nodiscard]] const PagedList& get_app_list(std::string_view app) const;
  };

  Catalog(core::Duration delta_retention, std::uint64_t first_version)
      : local_index_(delta_retention, first_version) {}

  // A link that remains in `rules` keeps its instances. Links are searched in the order of `rules`.
  void set_links(const std::vector<LinkRule>& rules, DeferredFreeList& free_list);

  void put_local_record(const RecordPtr& record, core::Instant now,
                        const core::Record* previous_record = nullptr);
  void put_linked_record(std::string_view link_name, const RecordPtr& record);

  [[nodiscard]] ListIndex& get_local_index() { return local_index_; }
  [[nodiscard]] const ListIndex& get_local_index() const { return local_index_; }
  [[nodiscard]] const std::vector<Link>& get_links() const { return links_; }
  // Returns whether any local instance has ever been visible only to outside callers.
  [[nodiscard]] bool has_outside_only_history() const { return has_outside_only_history_; }

  // Returns the fallback link for `app`: the first with an UP instance, or else the first with any
  // instance. Returns null while `app` has an UP instance without a fallback.
  [[nodiscard]] const Link* find_fallback_link(std::string_view app, protocol::NetworkScope network,
                                               LinkSet links) const;

  // Returns the record for `key` that is visible to a caller with `network` and `links`: the local
  // record, or else the first link's, or null.
  [[nodiscard]] RecordPtr find_visible_record(protocol::InstanceKeyView key,
                                              protocol::NetworkScope network, LinkSet links,
                                              const Link* fallback_link) const;

  // Sequence numbers start at 0. The journal retains only changes from `journal_start_` on.
  [[nodiscard]] std::uint64_t get_journal_start() const { return journal_start_; }
  [[nodiscard]] std::uint64_t get_journal_end() const { return journal_start_ + journal_.size(); }
  [[nodiscard]] const RecordPtr& get_change(std::uint64_t sequence_number) const {
    return journal_[sequence_number - journal_start_];
  }
  // While the journal is disabled, because it has no reader, changes are not recorded.
  void set_journal_enabled(bool is_enabled) { is_journal_enabled_ = is_enabled; }
  // Removes at most 1000 journal entries before `sequence_number`.
  void trim_journal(std::uint64_t sequence_number);

 private:
  [[nodiscard]] bool contains_link(LinkSet link_set, const Link& link) const {
    return (link_set >> (&link - links_.data()) & 1) != 0;
  }
  void record_change(const RecordPtr& record);
  void drop_oldest_change();

  ListIndex local_index_;
  std::vector<Link> links_;
  bool has_outside_only_history_ = false;
  bool is_journal_enabled_ = false;
  std::deque<RecordPtr> journal_;
  std::uint64_t journal_start_ = 0;
  std::size_t journal_bytes_ = 0;
};

}  // namespace eurekapeer::cache
