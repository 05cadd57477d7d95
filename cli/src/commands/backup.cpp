#include "inputs.hpp"
#include "output.hpp"

namespace runlock::cli {
namespace {

int backup(const Arguments& arguments) {
  const std::string target = arguments.text("FILE");
  const Ledger ledger = open_ledger(arguments);
  arguments.has("--force") ? ledger.replace_backup(target) : ledger.backup(target);
  arguments.has("--json") ? print_json(Json::Object{{"backup", as_utf8(target)}})
                          : print("wrote {}\n", printable(target));
  return status::success;
}

}  // namespace

Command backup_command() {
  return {
      "backup",
      "Copy the ledger into one consistent file",
      "Others may write meanwhile. The copy opens from read-only media and network file systems.",
      "runlock backup /shared/ledgers/node-7.db",
      Options{{"FILE", "", "a path that does not exist yet", Option::required},
              {"--force", "", "replace an earlier backup, in one step"}} +
          ledger_option() + json_option(),
      backup};
}

}  // namespace runlock::cli
