#pragma once

#include <atomic>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <cstdint>

#include "registry/core/principal.h"
#include "registry/core/time.h"
#include "registry/protocol/packed.h"

namespace eurekapeer::core {

// An instance as shown in lists. A record is immutable: each change creates a new record, so any
// thread may read it.
struct Record : protocol::ListedInstance {
  Instant change_time;
  Principal principal;
  mutable std::atomic<std::uint32_t> reference_count = 0;

  [[nodiscard]] bool is_deleted() const {
    return server_fields.action == protocol::Action::deleted;
  }
  [[nodiscard]] std::size_t get_size_bytes() const {
    return sizeof(Record) + instance.get_bytes().size();
  }

  friend void intrusive_ptr_add_ref(const Record* record) { ++record->reference_count; }
  friend void intrusive_ptr_release(const Record* record) {
    if (--record->reference_count == 0) delete record;
  }
};

// `RecordPtr` is half the size of a `shared_ptr`, which matters because each record has six
// references.
using RecordPtr = boost::intrusive_ptr<const Record>;

inline RecordPtr make_record(protocol::ListedInstance listed_instance, Instant change_time,
                             Principal principal = {}) {
  return new Record{std::move(listed_instance), change_time, std::move(principal)};
}

}  // namespace eurekapeer::core
