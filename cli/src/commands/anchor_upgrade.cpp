#include "anchoring.hpp"
#include "inputs.hpp"
#include "output.hpp"

namespace runlock::cli {
namespace {

int anchor_upgrade(const Arguments& arguments) {
  const Anchor anchor = upgrade_lock_anchor(arguments.text("LOCK"), arguments.all("--calendar"),
                                            ledger_path(arguments));
  print_anchors(arguments, {anchor});
  return anchor.status == AnchorStatus::attested ? status::success : status::negative;
}

}  // namespace

Command anchor_upgrade_command() {
  return {"anchor upgrade",
          "Complete a pending OpenTimestamps receipt",
          "Calendars take some hours. Only well-known ones, and those named here, are contacted.\n"
          "It exits 1 while the receipt is still pending.",
          "runlock anchor upgrade run-004",
          lock_argument() + calendar_option() + ledger_option() + json_option(),
          anchor_upgrade};
}

}  // namespace runlock::cli
