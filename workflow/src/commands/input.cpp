#include "runlock/workflow/input.hpp"

#include "runlock/internal/file.hpp"
#include "runlock/internal/limits.hpp"

namespace runlock {

std::string read_payload(const std::optional<fs::path>& file) {
  return file ? read_file(*file, limits::payload_bytes)
              : read_all(0, limits::payload_bytes, "the payload");
}

std::string read_value() { return read_all(0, limits::value_bytes, "the value"); }

}  // namespace runlock
