#pragma once

#include "command.hpp"
#include "runlock/internal/anchor.hpp"
#include "runlock/ledger/ledger.hpp"

// What `freeze --anchor` and the `anchor` commands share.
namespace runlock::cli {

Options lock_argument();
Options calendar_option();
/// With calendar_option().
Options stamping_options();
StampRequest read_stamp_request(const Arguments& arguments);

void record_anchor(const Ledger& ledger, const FrozenLock& lock, const Anchor& anchor);
/// Asks for the timestamps and records each that was given.
std::vector<Anchor> stamp_and_record(const Ledger& ledger, const FrozenLock& lock,
                                     const StampRequest& request);
bool any_failed(const std::vector<Anchor>& anchors);

Json to_json(const std::vector<Anchor>& anchors);
/// As text, or as JSON under --json.
void print_anchors(const Arguments& arguments, const std::vector<Anchor>& anchors);

}  // namespace runlock::cli
