#include <algorithm>

#include "anchoring.hpp"
#include "inputs.hpp"
#include "output.hpp"

namespace runlock::cli {
namespace {

int anchor_verify(const Arguments& arguments) {
  const TrustRoots trust{arguments.get("--headers"), arguments.get("--node"),
                         arguments.get("--explorer"), arguments.get("--ca")};
  const std::vector<Anchor> anchors =
      verify_lock_anchors(arguments.text("LOCK"), trust, ledger_path(arguments), to_terminal());
  print_anchors(arguments, anchors);
  const bool verified = std::ranges::count(anchors, AnchorStatus::verified, &Anchor::status) > 0;
  return verified && !any_failed(anchors) ? status::success : status::negative;
}

}  // namespace

Command anchor_verify_command() {
  return {
      "anchor verify",
      "Check a lock's receipts",
      "A receipt is pending (a calendar's promise), attested (it names a block or a time), "
      "verified\n"
      "(against what you name here) or failed. It exits 0 if one is verified and none has failed.",
      "runlock anchor verify run-004 --headers headers.txt\nrunlock anchor verify run-004 --ca "
      "tsa-ca.pem",
      Options{{"LOCK", "",
               "a lock, a directory with one, or one .ots or .tsr receipt; default: the lock here"},
              {"--headers", "FILE", "Bitcoin block headers: lines of HEIGHT and 160 hex digits"},
              {"--node", "URL", "a Bitcoin node's JSON-RPC address, with USER:PASSWORD@ if needed"},
              {"--explorer", "URL", "an Esplora block explorer's API"},
              {"--ca", "FILE", "the PEM certificates to trust for an RFC 3161 token"}} +
          ledger_option() + json_option(),
      anchor_verify};
}

}  // namespace runlock::cli
