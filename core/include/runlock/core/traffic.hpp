#pragma once

#include <cstdint>

namespace runlock {

struct Traffic {
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
};

/// What this process has read and written so far, for a display of progress.
Traffic traffic_of_process();

}  // namespace runlock
