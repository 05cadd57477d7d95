
#include "anchoring.hpp"
#include "inputs.hpp"
#include "output.hpp"

namespace runlock::cli {
namespace {

int anchor_stamp(const Arguments& arguments) {
  const FrozenLock lock = load_lock(arguments.text("LOCK"));
  const StampRequest request = read_stamp_request(arguments);
  require_anchorable(lock);
  const std::vector<Anchor> anchors =
      stamp_and_record(Ledger::create(ledger_path(arguments)), lock, request);
  print_anchors(arguments, anchors);
  return any_failed(anchors) ? status::could_not_act : status::success;
}

}  // namespace

Command anchor_stamp_command() {
  return {"anchor stamp",
          "Get a timestamp on a lock's hash file",
          "The hash file is copied into anchors/ beside it, with the receipt. Unless others are "
          "named,\n"
          "the public OpenTimestamps calendars are asked; they see only a salted hash.",
          "runlock anchor stamp run-004\nrunlock anchor stamp --tsa https://tsa.example/tsr",
          lock_argument() + stamping_options() + ledger_option() + json_option(),
          anchor_stamp};
}

}  // namespace runlock::cli
