#include "anchoring.hpp"
#include "inputs.hpp"
#include "output.hpp"

namespace runlock::cli {
namespace {

int anchor_stamp(const Arguments& arguments) {
  const std::vector<Anchor> anchors = anchor_lock(
      arguments.text("LOCK"), read_timestamp_request(arguments), ledger_path(arguments));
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
          lock_argument() + timestamp_options() + ledger_option() + json_option(),
          anchor_stamp};
}

}  // namespace runlock::cli
