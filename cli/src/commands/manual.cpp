#include "help.hpp"
#include "output.hpp"

namespace runlock::cli {
namespace {

std::string roff(std::string_view text) {
  std::string out = "\\&";
  for (const char c : text) {
    out += c == '\\'   ? "\\e"
           : c == '-'  ? "\\-"
           : c == '\'' ? "\\(aq"
           : c == '`'  ? "\\(ga"
           : c == '\n' ? "\n\\&"
                       : std::string(1, c);
  }
  return out;
}

int manual(const Arguments& /*arguments*/) {
  print(
      ".TH RUNLOCK 1 \"\" \"runlock {}\"\n.SH NAME\nrunlock \\- lock an experiment and record its "
      "runs\n"
      ".SH SYNOPSIS\n.B runlock\n.I command\n.RI [ options ]\n.SH DESCRIPTION\n{}\n.SH COMMANDS\n",
      RUNLOCK_VERSION, roff(about));
  for (const Command& command : all_commands()) {
    print(".SS {}\n{}.\n{}\n", roff(usage(command)), roff(command.summary), roff(command.details));
    for (const Option& option : command.options)
      print(".TP\n.B {}\n{}\n", roff(label_of(option)), roff(option.help));
    print(".PP\n.EX\n{}\n.EE\n", roff(command.examples));
  }
  print(
      ".SH EXIT STATUS\n{}\n.SH ENVIRONMENT\n"
      ".TP\n.B RUNLOCK_LEDGER\nThe ledger to use.\n"
      ".TP\n.B RUNLOCK_RUN\nThe current run.\n"
      ".TP\n.B RUNLOCK_LOCK_TIMEOUT\nSeconds to wait for the ledger's write lock; 60 by default.\n"
      ".TP\n.B RUNLOCK_HTTP_TIMEOUT\nSeconds that a server may stay silent; 30 by default.\n"
      ".TP\n.B NO_COLOR\nTurns colour off.\n",
      roff(exit_statuses));
  return status::success;
}

}  // namespace

Command manual_command() {
  return {"manual", "Print the manual page", "", "runlock manual | man -l -", {}, manual};
}

}  // namespace runlock::cli
