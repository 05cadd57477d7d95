#include "runlock/workflow/run.hpp"

#include <fcntl.h>

#include <algorithm>
#include <runlock/internal/linux.hpp>

#include "runlock/internal/text.hpp"
#include "runlock/ledger/reports.hpp"
#include "supervisor.hpp"

namespace runlock {
namespace {

const PlanLock& only_plan(const std::vector<FrozenLock>& locks) {
  const auto is_plan = [](const FrozenLock& lock) { return lock.plan.has_value(); };
  const auto found = std::ranges::find_if(locks, is_plan);
  if (std::ranges::count_if(locks, is_plan) != 1 || !found->plan) {
    fail(ErrorCode::bad_input, "--each-unit needs exactly one plan; name it with --lock");
  }
  return *found->plan;
}

/// For work on the ledger that is worth less than what is still to be done.
void try_or_warn(const Notify& notify, std::string_view loss, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    notify.warn(fmt::format("{}: {}", loss, printable(error.what())));
  }
}

/// Returns the outcome of the first unit that failed, if any did.
Outcome run_units(const Run& run, Supervisor& supervisor, Launch launch, const Notify& notify) {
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
      try_or_warn(notify, "a unit's event was not recorded",
                  [&] { run.start_unit(pack, replicate); });
      const Outcome outcome = supervisor.run(launch);
      try_or_warn(notify, "a unit's event was not recorded",
                  [&] { run.end_unit(pack, replicate, outcome); });
      if (shell_status(outcome) == 0) continue;
      notify.remark(fmt::format("unit {} replicate {} failed with status {}", pack.id, replicate,
                                shell_status(outcome)));
      if (shell_status(whole) == 0) whole = outcome;
    }
  }
  return whole;
}

Outcome supervise(const CommandRequest& request, const Run& run, Supervisor& supervisor,
                  const Notify& notify) {
  Launch launch{.argv = request.run.options.command, .environment = run.environment()};
  if (request.run.options.custody) {
    launch.environment["PWD"] = launch.directory = run.root();
    const fs::path program = launch.argv.at(0);
    if (program.has_parent_path() && path_exists(program) && !path_exists(run.root() / program)) {
      notify.remark(fmt::format(
          "under --custody the command starts in a copy of the locked files, and {} is not among "
          "them; name it as {}",
          printable(program.native()),
          printable(fs::absolute(program).lexically_normal().native())));
    }
  }
  // The command holds the lease too, so the run is live while it is, even if we are killed. The
  // number is high because scripts take the low ones for their own redirections.
  const Descriptor moved(::fcntl(run.lease_descriptor(), F_DUPFD_CLOEXEC, 100));
  const int lease = moved ? moved.get() : run.lease_descriptor();
  launch.descriptors[lease] = lease;
  if (request.each_unit) return run_units(run, supervisor, launch, notify);
  if (const auto signal = supervisor.interruption()) return {.signal = signal};
  return supervisor.run(launch);
}

Verdict close_run(const Run& run, const Outcome& outcome) {
  try {
    return run.finish(outcome);
  } catch (const Error& error) {
    fail(error.code(),
         "the command ended with status {}, but the postflight was not recorded: {}\n"
         "Run {} is unproven until `runlock recover` checks it.",
         shell_status(outcome), error.what(), brief_id(run.id()));
  }
}

std::vector<FrozenLock> locks_for(const RunRequest& request, const Notify& notify) {
  return load_apparatus({request.locks, request.root}, notify).locks;
}

void warn_of_lingering(const Ledger& ledger, const Notify& notify) {
  for (const auto& [run, processes] : ledger.lingering()) {
    notify.warn(fmt::format(
        "run {} lost its wrapper, but lives on in process {}. Until that ends, the run cannot be "
        "recovered, and what it paid for is not served",
        brief_id(run), join(processes, ", ")));
  }
}

Run begin_with(std::vector<FrozenLock> locks, const RunRequest& request, const Notify& notify) {
  const bool is_new = !path_exists(request.ledger);
  const Ledger ledger = Ledger::create(request.ledger);
  // From the wrong directory, everything would be paid for again without a word.
  if (is_new) {
    notify.remark("started a new ledger, with an empty cache, at " + shown_path(request.ledger));
  }
  if (const std::string type = doubtful_file_system(ledger.path().parent_path()); !type.empty()) {
    notify.warn(fmt::format(
        "the ledger {} is on a shared file system ({}). SQLite can lose answers there if two "
        "machines use it, as a host and its guest do; RUNLOCK_LEDGER can name a local disk",
        shown_path(ledger.path()), type));
  }
  RunOptions options = request.options;
  const CacheMode outer_mode = request.outer ? request.outer->cache_mode() : CacheMode::use;
  if (outer_mode == CacheMode::require || (request.inherits_mode && outer_mode != CacheMode::use)) {
    options.cache = outer_mode;
    options.inside = request.outer.value().id();
  }
  Run run = ledger.begin(std::move(locks), std::move(options));
  if (!run.refused()) warn_of_lingering(ledger, notify);
  return run;
}

}  // namespace

std::optional<Run> run_in_environment() {
  const char* id = std::getenv("RUNLOCK_RUN");
  if (id == nullptr || *id == '\0') return std::nullopt;
  try {
    Run run = Ledger::open().join(id);
    if (!run.is_closed()) return run;
  } catch (const Error& error) {
    // A shell keeps the variable long after the run, and takes it to other projects.
    if (error.code() != ErrorCode::not_found && error.code() != ErrorCode::bad_input) throw;
  }
  return std::nullopt;
}

std::int64_t replicate_of_unit() {
  const char* digits = std::getenv("RUNLOCK_REPLICATE");
  if (digits == nullptr || std::getenv("RUNLOCK_UNIT") == nullptr) return 0;
  return std::strtoll(digits, nullptr, 10);
}

Run begin_run(const RunRequest& request, const Notify& notify) {
  return begin_with(locks_for(request, notify), request, notify);
}

std::string describe_refusal(const Run& run) {
  const Findings& findings = run.preflight();
  return fmt::format("{}; nothing was run\n{}{}", failure_of(run.locks(), findings),
                     describe(findings), remedy_for(findings));
}

void tell_preflight(const Run& run, const Notify& notify) {
  if (run.refused()) return;
  if (!run.preflight().empty()) {
    notify.remark("the preflight passed, with remarks\n" + describe(run.preflight()));
  }
  for (const auto& [id, attribution] : run.recovered()) {
    const std::string text =
        fmt::format("recovered the abandoned run {} as {}", brief_id(id), name_of(attribution));
    attribution == Attribution::valid
        ? notify.news(text)
        : notify.remark(text + "; what no checkpoint vouched for will be paid for again");
  }
}

CommandReport run_command(const CommandRequest& request, const Notify& notify) {
  std::vector<FrozenLock> locks = locks_for(request.run, notify);
  const bool all_read = std::ranges::none_of(locks, &std::string::empty, &FrozenLock::document);
  if (request.each_unit && all_read) only_plan(locks);
  const Run run = begin_with(std::move(locks), request.run, notify);
  Supervisor supervisor(notify);
  if (request.on_preflight) request.on_preflight(run);
  if (run.refused()) {
    return {run, {}, {run.preflight(), Attribution::refused, "the preflight failed; nothing ran"}};
  }
  const Outcome outcome = supervise(request, run, supervisor, notify);
  CommandReport report{run, outcome};
  try_or_warn(notify, "the run's refusals could not be read",
              [&] { report.refusals = run.refusals(); });
  report.verdict = close_run(run, outcome);
  return report;
}

Recovery recover_abandoned(const Ledger& ledger, const CheckOptions& check, const Notify& notify) {
  Recovery recovery;
  warn_of_lingering(ledger, notify);
  for (const RunRecord& run : Reports(ledger).runs({.states = {"abandoned"}})) {
    try {
      recovery.recovered.emplace_back(run.id, ledger.recover(run.id, check));
    } catch (const Error& error) {
      notify.remark(fmt::format("cannot recover run {}: {}", brief_id(run.id),
                                printable_lines(error.what())));
      ++recovery.failures;
    }
  }
  return recovery;
}

}  // namespace runlock
