#include "check/reading.hpp"

#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "check/hints.hpp"
#include "runlock/internal/limits.hpp"
#include "runlock/internal/linux.hpp"
#include "runlock/internal/sha256.hpp"
#include "runlock/internal/text.hpp"

namespace runlock {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{128} * 1024;
/// Opening a file costs about as much as hashing this many bytes.
constexpr std::uint64_t cost_of_opening = 4096;

/// The work that the threads share. Entries go out in shares of about equal cost, so neighbours in
/// a directory stay on one thread and a large file is a share of its own.
struct Job {
  const std::vector<Entry>& entries;
  const Extractors& extractors;
  std::vector<Reading> readings;
  std::vector<std::size_t> share_starts;
  std::uint64_t total_bytes = 0;
  std::atomic<std::size_t> next_share{0};
  std::atomic<std::uint64_t> done_bytes{0};
  std::atomic<bool> cancelled{false};

  Job(const std::vector<Entry>& wanted, const Extractors& known)
      : entries(wanted), extractors(known), readings(wanted.size()) {
    constexpr std::uint64_t share_cost = 64 * cost_of_opening;
    std::uint64_t cost = share_cost;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (cost >= share_cost) {
        share_starts.push_back(i);
        cost = 0;
      }
      cost += entries[i].size_bytes + cost_of_opening;
      total_bytes += entries[i].size_bytes;
    }
    share_starts.push_back(entries.size());
  }
};

class FileReader {
 public:
  /// `report` is called now and then, between reads.
  FileReader(const Tree& tree, Job& job, std::function<void()> report)
      : tree_(tree), job_(job), report_(std::move(report)), buffer_(buffer_bytes, '\0') {}

  void work() {
    for (std::size_t share = job_.next_share++;
         share + 1 < job_.share_starts.size() && !job_.cancelled; share = job_.next_share++) {
      for (std::size_t i = job_.share_starts[share]; i < job_.share_starts[share + 1]; ++i) {
        if (auto obstacle = read(job_.entries[i], job_.readings[i])) {
          job_.readings[i].obstacle = std::make_unique<Obstacle>(std::move(*obstacle));
        }
      }
      publish_progress();
    }
  }

 private:
  std::optional<Obstacle> read(const Entry& entry, Reading& reading) {
    const Opened file = tree_.open_file(entry.path);
    if (file.obstacle) return file.obstacle;
    reading.note = file.note;
    return entry.extractor.empty() ? stream(file, reading) : extract(entry, file, reading);
  }

  std::optional<Obstacle> stream(const Opened& file, Reading& reading) {
    int error = 0;
    while (!job_.cancelled) {
      const ssize_t count = ::read(file.descriptor.get(), buffer_.data(), buffer_.size());
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) error = errno;
      if (count <= 0) break;
      const auto length = static_cast<std::size_t>(count);
      hash_.update({buffer_.data(), length});
      if (reading.size == 0)
        reading.is_lfs_pointer = std::string_view(buffer_.data(), length).starts_with(lfs_header);
      reading.size += length;
      unpublished_ += length;
      // A short read that ends where the file does needs no further call to confirm the end.
      if (length < buffer_.size() && std::cmp_equal(reading.size, file.status.st_size)) break;
      if (unpublished_ >= 16 * limits::mebibyte) publish_progress();
    }
    reading.digest = reading.raw_digest = hash_.finish();
    if (is_shortage(errno = error)) fail_errno("read", "the locked files");
    if (error != 0) return Obstacle{FindingKind::unreadable, error_text(error)};
    return std::nullopt;
  }

  std::optional<Obstacle> extract(const Entry& entry, const Opened& file, Reading& reading) {
    const std::string_view whole = entry.extractor;
    const std::string_view name = whole.substr(0, whole.find(':'));
    const auto extractor = job_.extractors.find(name);
    if (extractor == job_.extractors.end()) {
      std::vector<std::string> known;
      for (const auto& item : job_.extractors) known.push_back(item.first);
      return Obstacle{FindingKind::extractor_missing,
                      fmt::format("no extractor '{0}'; pass --extractor {0}=COMMAND{1}", name,
                                  known.empty() ? "" : suggestion(name, known))};
    }
    try {
      const std::string bytes =
          read_all(file.descriptor.get(), limits::extractor_bytes, "a file under an extractor");
      const std::string content = extractor->second(
          {bytes, whole.substr(std::min(whole.size(), name.size() + 1)), entry.path});
      reading.raw_digest = Digest::of(bytes);
      reading.digest = Digest::of(content);
      reading.size = content.size();
      unpublished_ += entry.size_bytes;
      return std::nullopt;
    } catch (const std::exception& error) {
      throw_if_shortage(error);
      return Obstacle{FindingKind::extractor_failed, error.what()};
    }
  }

  void publish_progress() {
    job_.done_bytes += std::exchange(unpublished_, 0);
    if (report_) report_();
  }

  Tree tree_;
  Job& job_;
  std::function<void()> report_;
  std::string buffer_;
  Sha256 hash_;
  std::uint64_t unpublished_ = 0;
};

}  // namespace

std::vector<Reading> read_entries(const Tree& tree, const std::vector<Entry>& entries,
                                  const Extractors& extractors, const Progress& progress,
                                  const std::function<void()>& meanwhile) {
  Job job(entries, extractors);
  const auto report = [&] {
    if (progress) progress(std::min(job.done_bytes.load(), job.total_bytes), job.total_bytes);
  };
  std::mutex mutex;
  std::condition_variable finished;
  std::size_t finished_count = 0;
  std::exception_ptr failure;
  const auto guarded = [&](const std::function<void()>& work) {
    try {
      work();
    } catch (...) {
      job.cancelled = true;
      const std::lock_guard locked(mutex);
      failure = std::current_exception();
    }
  };

  std::vector<std::jthread> threads;
  try {
    while (threads.size() + 1 < std::min(usable_cores(), job.share_starts.size() - 1)) {
      threads.emplace_back([&] {
        guarded([&] { FileReader(tree, job, {}).work(); });
        const std::lock_guard locked(mutex);
        ++finished_count;
        finished.notify_one();
      });
    }
  } catch (const std::system_error&) {
    // Out of threads: those that did start share the work.
  }
  guarded([&] {
    if (meanwhile) meanwhile();
    FileReader(tree, job, report).work();
    std::unique_lock locked(mutex);
    while (!finished.wait_for(locked, std::chrono::milliseconds(50),
                              [&] { return finished_count == threads.size(); })) {
      locked.unlock();
      report();
      locked.lock();
    }
  });
  threads.clear();
  if (failure) std::rethrow_exception(failure);
  return std::move(job.readings);
}

}  // namespace runlock
