#pragma once

#include <cstdio>

#include "command.hpp"
#include "runlock/ledger/run.hpp"

// How checks, runs and plans are told to a person.
namespace runlock::cli {

/// "judge v3, generator v1".
std::string names_of(const std::vector<FrozenLock>& locks);
/// The same, for the `locks` of a run's record.
std::string names_of(const Json& locks);
/// "a=1 b=2".
std::string labels_of(const Json& run);
/// "0", "signal 15", or "-".
std::string ending_of(const Json& outcome);

/// "judge v3 is not as frozen (2 findings)".
std::string failure_of(const std::vector<FrozenLock>& locks, const Findings& findings);
/// What to do about a failed check; empty when its findings say so themselves.
std::string remedy_for(const Findings& findings);
/// What a pass leaves open, from limits_of_pass().
std::string describe_limits(const Json& limits);
/// The images, egress and resources of a plan lock's document.
std::string describe_plan(const Json& plan);

/// On standard error: a refusal, or the advisory findings and the runs that were recovered.
void tell_preflight(const Run& run);
std::string describe_verdict(const std::string& run, const Verdict& verdict, std::FILE* stream);
Json to_json(const std::string& run, const Verdict& verdict);
/// Prints a later check, as text or JSON.
void print_verdict(const Arguments& arguments, const std::string& run, const Verdict& verdict);

}  // namespace runlock::cli
