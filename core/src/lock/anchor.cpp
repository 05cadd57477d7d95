#include <algorithm>
#include <array>

#include "runlock/internal/anchor_json.hpp"

namespace runlock {

constexpr std::array<std::string_view, 4> anchor_status_names{"failed", "pending", "attested",
                                                              "verified"};

std::string_view name_of(AnchorStatus status) {
  return anchor_status_names.at(static_cast<std::size_t>(status));
}

void parse_name(std::string_view name, AnchorStatus& status) {
  const auto* found = std::ranges::find(anchor_status_names, name);
  if (found == anchor_status_names.end()) {
    fail(ErrorCode::bad_input, "unknown status '{}' of an anchor", printable(name));
  }
  status = static_cast<AnchorStatus>(found - anchor_status_names.begin());
}

Json to_json(const std::vector<Anchor>& anchors) { return encode(anchors); }

}  // namespace runlock
