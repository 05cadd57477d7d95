#include "sqlite/write_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

#include "runlock/internal/text.hpp"
#include "sqlite/connection.hpp"

namespace runlock {

void WriteLock::lock() {
  if (!file_) {
    path_ = ledger_.path().native() + "-lock";
    create_private(path_);
    file_ = Descriptor(::open(path_.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600));
  }
  if (!file_) fail_errno("write the ledger: cannot open", path_);
  if (::flock(file_.get(), LOCK_EX | LOCK_NB) == 0) return;
  if (errno != EWOULDBLOCK) fail_errno("lock", path_);
  wait();
}

void WriteLock::unlock() noexcept { ::flock(file_.get(), LOCK_UN); }

// flock has no timeout, and polling would lose to every process that waits in the kernel's queue.
// So a thread waits there; if we give up on it, it keeps the descriptor and lets go at once.
void WriteLock::wait() {
  struct Waiting {
    Descriptor file;
    std::mutex mutex;
    std::condition_variable done;
    std::optional<int> error;
    bool given_up = false;
  };
  const auto timeout = lock_timeout();
  const auto waiting = std::make_shared<Waiting>();
  waiting->file = std::move(file_);
  std::thread waiter;
  try {
    waiter = std::thread([waiting] {
      // It may outlive this call, and must not take a signal that the program is waiting for.
      sigset_t all;
      ::sigfillset(&all);
      ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
      int error = EINTR;
      while (error == EINTR) error = ::flock(waiting->file.get(), LOCK_EX) == 0 ? 0 : errno;
      const std::lock_guard locked(waiting->mutex);
      if (waiting->given_up) ::flock(waiting->file.get(), LOCK_UN);
      waiting->error = error;
      waiting->done.notify_one();
    });
  } catch (const std::system_error& error) {
    fail(ErrorCode::io, "cannot wait for {}: {}", shown_path(path_), error.what());
  }

  std::unique_lock locked(waiting->mutex);
  // A long merge keeps writing to the log, unlike a holder that has been stopped.
  const auto last_write = [&] {
    std::error_code no_log;
    return fs::last_write_time(ledger_.path().native() + "-wal", no_log);
  };
  for (auto seen = last_write();
       !waiting->done.wait_for(locked, timeout, [&] { return waiting->error.has_value(); });) {
    if (const auto latest = last_write(); std::exchange(seen, latest) != latest) continue;
    waiting->given_up = true;
    waiter.detach();
    fail(ErrorCode::ledger_busy,
         "another process has held the ledger's write lock for {} s. If it is stopped, resume or "
         "end it (`fuser {}` lists candidates); RUNLOCK_LOCK_TIMEOUT sets the wait",
         static_cast<double>(timeout.count()) / 1000, shown_path(path_));
  }
  locked.unlock();
  waiter.join();
  file_ = std::move(waiting->file);
  errno = waiting->error.value();
  if (errno != 0) fail_errno("lock", path_);
}

}  // namespace runlock
