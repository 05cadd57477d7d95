#pragma once

#include <vector>

#include "anchor/receipt.hpp"

// Talking to OpenTimestamps calendars. What goes wrong with one of them is added to `remarks`.
namespace runlock::ots {

std::vector<std::string> public_calendars();

/// Throws unless at least `needed` of the calendars answer.
Receipt request_receipt(std::string_view content, const std::vector<std::string>& calendars,
                        std::size_t needed, std::vector<std::string>& remarks);

/// Asks for what each promise has become. A receipt may name any address, so only the well-known
/// calendars and those in `named` are asked.
void upgrade(Receipt& receipt, const std::vector<std::string>& named,
             std::vector<std::string>& remarks);

}  // namespace runlock::ots
