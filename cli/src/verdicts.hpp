#pragma once

#include <cstdio>

#include "command.hpp"
#include "runlock/analysis/pages.hpp"
#include "runlock/ledger/reports.hpp"
#include "runlock/workflow/run.hpp"

// How checks, runs and plans are told to a person.
namespace runlock::cli {

/// "judge v3, generator v1".
std::string names_of(const std::vector<LockRecord>& locks);
/// "a=1 b=2".
std::string labels_of(const RunRecord& run);
/// "0", "signal 15", or "-".
std::string ending_of(std::optional<int> exit_code, std::optional<int> signal);

/// What a pass leaves open.
std::string describe_limits(const std::vector<Guarantee>& limits);
/// The images, egress and resources of a plan.
std::string describe_plan(const PlanLock& plan);

/// On standard error: a refusal, or the advisory findings and the runs that were recovered.
void say_preflight(const Run& run);
void say_if_it_has_text(const Page& page);

/// The attribution, except that a valid run with a doubt is "unreliable".
std::string_view standing_of(Attribution attribution, const std::vector<Doubt>& doubts);
/// A line for each doubt that the attribution does not already tell of.
std::string describe_doubts(const std::vector<Doubt>& doubts);

std::string describe_verdict(const std::string& run, const Verdict& verdict, std::FILE* stream);
Json to_json(const std::string& run, const Verdict& verdict);
/// Prints a later check, as text or JSON.
void print_verdict(const Arguments& arguments, const std::string& run, const Verdict& verdict);

}  // namespace runlock::cli
