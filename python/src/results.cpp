// Results, versions and sharing. Reports cross as JSON.
#include "runlock/workflow/results.hpp"

#include "binding.hpp"
#include "runlock/analysis/comparison.hpp"
#include "runlock/gateway/calls.hpp"
#include "runlock/workflow/sync.hpp"

namespace runlock::python {

void bind_results(py::module_& module) {
  using Path = std::filesystem::path;
  using Name = std::optional<std::string>;
  module.def(
      "which",
      [](const Path& ledger, std::vector<Path> files, std::vector<Path> locks, bool allow_vouched,
         const Name& sync, Notices& notices) {
        return to_json(which({std::move(files), std::move(locks), allow_vouched, ledger, sync},
                             notices.gatherer()))
            .dump();
      },
      Unlocked());
  module.def(
      "versions",
      [](const Ledger& ledger, const Name& instrument) {
        return to_json(Results(ledger).versions(instrument)).dump();
      },
      Unlocked());
  module.def(
      "diff",
      [](const Path& ledger, std::vector<Path> locks, const CheckOptions& check,
         const Name& instrument) {
        return to_json(diff_versions({{std::move(locks), {}, check}, instrument, ledger, true}))
            .dump();
      },
      Unlocked());
  module.def(
      "restore",
      [](const Ledger& ledger, const std::string& version, const Name& instrument,
         const Path& directory) {
        return to_json(restore_version(ledger, version, instrument, directory)).dump();
      },
      Unlocked());
  module.def(
      "bundle",
      [](const Ledger& ledger, const std::string& run, const Path& target, bool with_requests) {
        Results(ledger).bundle(run, target, with_requests);
      },
      Unlocked());
  module.def(
      "calls",
      [](const Ledger& ledger, const std::string& run, bool only_missed, const std::string& text) {
        Json::Array calls;
        list_calls(ledger, run, {only_missed, text}, [&](const ListedCall& call) {
          calls.push_back(to_json(call));
          return true;
        });
        return Json(std::move(calls)).dump();
      },
      Unlocked());
  module.def(
      "compare",
      [](const Ledger& ledger, Name base, Name new_side, std::vector<std::string> vary,
         std::vector<std::string> metrics, std::string cluster, bool allow_vouched) {
        return to_json(compare(ledger, {std::move(base), std::move(new_side), std::move(vary),
                                        std::move(metrics), std::move(cluster), allow_vouched}))
            .dump();
      },
      Unlocked());
  module.def(
      "gate",
      [](const Ledger& ledger, const Name& new_side, const Name& base, bool allow_vouched) {
        return to_json(gate(ledger, new_side, base, allow_vouched)).dump();
      },
      Unlocked());
  module.def(
      "misses",
      [](const Ledger& ledger, const std::string& run) {
        return to_json(explain_misses(ledger, run)).dump();
      },
      Unlocked());
  module.def(
      "revoke",
      [](const Ledger& ledger, const std::string& run, const std::string& reason,
         Notices& notices) { return revoke_and_share(ledger, run, reason, notices.gatherer()); },
      Unlocked());
  module.def(
      "sync",
      [](const Ledger& ledger, const std::string& directory, Notices& notices) {
        return to_json(sync_with(ledger, sync_directory(directory), notices.gatherer())).dump();
      },
      Unlocked());
  module.def(
      "purge",
      [](const Ledger& ledger, Name run, std::optional<Path> file, Name matching,
         const std::string& directory, bool confirmed) {
        return to_json(purge_everywhere(ledger,
                                        {std::move(run), std::move(file), std::move(matching)},
                                        directory, confirmed))
            .dump();
      },
      Unlocked());
  module.def(
      "compact",
      [](const std::string& directory, Notices& notices) {
        return to_json(compact_directory(sync_directory(directory), notices.gatherer())).dump();
      },
      Unlocked());
  module.def(
      "in_step_with_home",
      [](const Path& ledger, Notices& notices, const std::function<void()>& work) {
        in_step_with_home(ledger, notices.gatherer(), work);
      },
      Unlocked());
}

}  // namespace runlock::python
