#pragma once

#include "records/events.hpp"

// A rerun is served the entries that earlier checks have listed already, at 40 bytes each. So a
// check names those lists, and gives only each entry's place in them, at 4 bytes.
namespace runlock {

/// Records a list of served entries in a check whose `entries` are set.
void attach_served(Connection& connection, std::string_view list, LaterCheck& check,
                   Attachments& attachments);
/// The reverse.
std::string served_by(Connection& connection, const LaterCheck& check);

}  // namespace runlock
