#include "commands/supervisor.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>

#include "runlock/internal/linux.hpp"
#include "runlock/internal/text.hpp"

namespace runlock {
namespace {

constexpr std::array stopping_signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};

bool is_ignored(int signal) {
  struct sigaction action {};
  ::sigaction(signal, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

}  // namespace

Supervisor::Supervisor(Notify notify, Tracer* tracer)
    : notify_(std::move(notify)), tracer_(tracer) {
  ::sigemptyset(&awaited_);
  for (const int signal : stopping_signals) ::sigaddset(&awaited_, signal);
  for (const int signal : {SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGCHLD})
    ::sigaddset(&awaited_, signal);
  // With these blocked, a closed pipe or a file size limit fails one write instead of ending us.
  sigset_t blocked = awaited_;
  for (const int signal : {SIGPIPE, SIGXFSZ}) ::sigaddset(&blocked, signal);
  ::pthread_sigmask(SIG_BLOCK, &blocked, &original_);
}

Supervisor::~Supervisor() { stop_witness(); }

// A signal does not say whether it was sent to us alone or to the whole group, as `timeout` and
// batch schedulers do. The witness is an idle member of the group that keeps its signals blocked,
// so what is pending there reached the command too. It is `cat` rather than a fork of ours so that
// `pkill runlock` does not reach it, and it ends when we do, at the end of its input.
void Supervisor::start_witness() {
  try {
    Pipe pipe;
    const int input = pipe.reader.get();
    const Spawned cat =
        spawn({.argv = {"/bin/cat"}, .descriptors = {{0, input}, {1, input}, {2, input}}});
    witness_ = cat.error == 0 ? cat.pid : -1;
    witness_input_ = std::move(pipe.writer);
  } catch (const Error&) {
    return;  // Without a witness, a signal to the whole group reaches the command twice.
  }
}

void Supervisor::stop_witness() {
  if (witness_ < 0) return;
  ::kill(witness_, SIGKILL);
  ::waitpid(std::exchange(witness_, -1), nullptr, 0);
}

void Supervisor::pass_on(const siginfo_t& received, pid_t command) {
  const int signal = received.si_signo;
  for (const int stopping : stopping_signals) {
    if (signal == stopping && !is_ignored(signal)) interruption_ = signal;
  }
  // A sender that signals the group's processes one by one needs a moment to reach the witness.
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  const bool went_to_group = has_pending_signal(witness_, signal);
  if (went_to_group) {
    // Some senders signal us and then the whole group. That is one request, so drop our second
    // copy.
    discard_pending_signal(signal);
    // A fresh witness is needed to see this signal again. But while other signals wait for us, the
    // old one is kept, since it shows whether they went to the whole group too.
    sigset_t pending;
    ::sigpending(&pending);
    ::sigandset(&pending, &pending, &awaited_);
    ::sigdelset(&pending, SIGCHLD);
    if (::sigisemptyset(&pending) != 0) {
      stop_witness();
      start_witness();
    }
  }
  if (!went_to_group || ::getpgid(command) != ::getpgrp()) ::kill(command, signal);
}

Outcome Supervisor::run(Launch launch) {
  launch.blocked = original_;
  const Spawned command = tracer_ == nullptr ? spawn(launch) : tracer_->spawn(launch);
  if (command.error != 0) {
    notify_.remark(
        fmt::format("cannot run {}: {}", printable(launch.argv[0]), error_text(command.error)));
    return {.exit_code = shell_status_of_error(command.error)};
  }
  // The witness starts after the command, so any signal that it has seen reached the command too.
  stop_witness();
  start_witness();
  int status = 0;
  for (pid_t ended = 0; ended != command.pid; ended = ::waitpid(command.pid, &status, WNOHANG)) {
    if (ended < 0) fail_errno("wait for", launch.argv[0]);
    siginfo_t received{};
    if (::sigwaitinfo(&awaited_, &received) > 0 && received.si_signo != SIGCHLD)
      pass_on(received, command.pid);
  }
  if (WIFSIGNALED(status)) return {.signal = WTERMSIG(status)};
  return {.exit_code = WEXITSTATUS(status)};
}

std::optional<int> Supervisor::interruption() {
  sigset_t pending;
  ::sigpending(&pending);
  for (const int signal : stopping_signals) {
    if (::sigismember(&pending, signal) == 1 && !is_ignored(signal)) interruption_ = signal;
  }
  return interruption_;
}

int shell_status(const Outcome& outcome) {
  return outcome.signal ? 128 + *outcome.signal : outcome.exit_code.value_or(0);
}

}  // namespace runlock
