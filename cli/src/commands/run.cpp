#include <fcntl.h>

#include <algorithm>

#include "inputs.hpp"
#include "output.hpp"
#include "supervisor.hpp"
#include "verdicts.hpp"

namespace runlock::cli {
namespace {

const PlanLock& only_plan(const std::vector<FrozenLock>& locks) {
  const auto is_plan = [](const FrozenLock& lock) { return lock.plan.has_value(); };
  const auto found = std::ranges::find_if(locks, is_plan);
  if (std::ranges::count_if(locks, is_plan) != 1 || !found->plan) {
    fail(ErrorCode::bad_input, "--each-unit needs exactly one plan; name it with --lock");
  }
  return *found->plan;
}

/// A unit's record is worth less than the units that are still to run.
void record_or_warn(const std::function<void()>& record) {
  try {
    record();
  } catch (const Error& error) {
    say("runlock: warning: a unit's event was not recorded: {}\n", printable(error.what()));
  }
}

/// Returns the outcome of the first unit that failed, if any did.
Outcome run_units(const Run& run, Supervisor& supervisor, Launch launch) {
  const PlanLock& plan = only_plan(run.locks());
  Outcome whole{.exit_code = 0};
  for (const Pack& pack : plan.packs) {
    for (std::size_t replicate = 0; replicate < pack.seeds.size(); ++replicate) {
      if (const auto signal = supervisor.interruption()) return {.signal = signal};
      launch.environment["RUNLOCK_PACK"] = pack.id;
      launch.environment["RUNLOCK_REPLICATE"] = std::to_string(replicate);
      launch.environment["RUNLOCK_SEED"] = std::to_string(pack.seeds[replicate]);
      launch.environment["RUNLOCK_IMAGE"] = pack.image;
      launch.environment["RUNLOCK_UNIT"] = unit_json(plan, pack, replicate).dump();
      record_or_warn([&] { run.start_unit(pack, replicate); });
      const Outcome outcome = supervisor.run(launch);
      record_or_warn([&] { run.end_unit(pack, replicate, outcome); });
      if (shell_status(outcome) == 0) continue;
      say("runlock: unit {} replicate {} failed with status {}\n", pack.id, replicate,
          shell_status(outcome));
      if (shell_status(whole) == 0) whole = outcome;
    }
  }
  return whole;
}

Outcome supervise(const Arguments& arguments, const Run& run, Supervisor& supervisor) {
  Launch launch{.argv = arguments.command, .environment = run.environment()};
  if (arguments.has("--custody")) launch.environment["PWD"] = launch.directory = run.root();
  // The command holds the lease too, so the run is live while it is, even if we are killed. The
  // number is high because scripts take the low ones for their own redirections.
  const Descriptor moved(::fcntl(run.lease_descriptor(), F_DUPFD_CLOEXEC, 100));
  const int lease = moved ? moved.get() : run.lease_descriptor();
  launch.descriptors[lease] = lease;
  if (arguments.has("--each-unit")) return run_units(run, supervisor, launch);
  if (const auto signal = supervisor.interruption()) return {.signal = signal};
  return supervisor.run(launch);
}

Verdict close(const Run& run, const Outcome& outcome) {
  try {
    return run.finish(outcome);
  } catch (const Error& error) {
    fail(error.code(),
         "the command ended with status {}, but the postflight was not recorded: {}\n"
         "Run {} is unproven until `runlock recover` checks it.",
         shell_status(outcome), error.what(), brief(run.id()));
  }
}

int run(const Arguments& arguments) {
  RunOptions options = read_run_options(arguments);
  std::vector<FrozenLock> locks = read_locks(arguments);
  const bool all_read = std::ranges::none_of(locks, &std::string::empty, &FrozenLock::document);
  if (arguments.has("--each-unit") && all_read) only_plan(locks);
  const Run begun = ledger_for_run(arguments).begin(std::move(locks), std::move(options));
  Supervisor supervisor;
  const bool quiet = arguments.has("--json");
  if (!quiet) tell_preflight(begun);
  if (begun.refused()) {
    const Verdict refusal{begun.preflight(), Attribution::refused,
                          "the preflight failed; nothing ran"};
    if (quiet) say("{}\n", to_json(begun.id(), refusal).dump());
    return status::refused;
  }
  const Outcome outcome = supervise(arguments, begun, supervisor);
  Verdict verdict = close(begun, outcome);
  if (!quiet && shell_status(outcome) != 0) {
    verdict.reason += fmt::format("; the command ended with status {}", shell_status(outcome));
  }
  say("{}", quiet ? to_json(begun.id(), verdict).dump() + '\n'
                  : describe_verdict(begun.id(), verdict, stderr));
  if (arguments.has("--custody") && !quiet)
    say("It worked in {}\n", printable(shown_path(begun.root())));
  return verdict.attribution == Attribution::valid ? shell_status(outcome) : status::invalid;
}

}  // namespace

Command run_command() {
  return {
      "run",
      "Run a command between two checks, and record it",
      "The command keeps standard input and output, and gets RUNLOCK_RUN, RUNLOCK_LEDGER and\n"
      "RUNLOCK_ROOT. The status is the command's, except 121 refused, 122 invalid, 125 runlock "
      "failed.",
      "runlock run -- python3 harness.py\n"
      "runlock run --lock generator.lock.json --lock judge.lock.json --label arm=a -- ./evaluate\n"
      "runlock run --lock run-004 --each-unit -- ./run-unit.sh",
      begin_options() +
          Options{{"--custody", "", "start the command in a read-only copy of the locked files"},
                  {"--each-unit", "", "run it once for each pack and replicate of the plan"},
                  {"--json", "", "give the verdict as a line of JSON, on standard error"}},
      run,
      true};
}

}  // namespace runlock::cli
