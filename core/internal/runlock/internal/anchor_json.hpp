#pragma once

#include "runlock/core/anchor.hpp"
#include "runlock/internal/json_struct.hpp"

namespace runlock {

RUNLOCK_JSON(BitcoinBlock, (), height, merkle_root)
RUNLOCK_JSON(Anchor, (), method, file, status, detail, time, remarks, calendars, blocks)

void parse_name(std::string_view name, AnchorStatus& status);

}  // namespace runlock
