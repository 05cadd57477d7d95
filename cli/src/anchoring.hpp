#pragma once

#include "command.hpp"
#include "runlock/workflow/anchor.hpp"

// What `freeze --anchor` and the `anchor` commands share.
namespace runlock::cli {

Options lock_argument();
Options calendar_option();
/// With calendar_option().
Options timestamp_options();
TimestampRequest read_timestamp_request(const Arguments& arguments);

bool any_failed(const std::vector<Anchor>& anchors);

/// As text, or as JSON under --json.
void print_anchors(const Arguments& arguments, const std::vector<Anchor>& anchors);

}  // namespace runlock::cli
