#include "runs/run_files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>

#include "runlock/internal/limits.hpp"
#include "runlock/internal/text.hpp"

namespace runlock {
namespace {

constexpr std::size_t inode_bytes = sizeof(std::uint64_t);

/// Its inode number, each lock's usage, and the mark of a failed check.
constexpr std::size_t lease_bytes(std::size_t locks) {
  return inode_bytes + locks * sizeof(Usage) + sizeof(std::uint64_t);
}

fs::path file_of(const fs::path& ledger, const std::string& run, std::string_view suffix) {
  return fmt::format("{}-runs/{}{}", ledger.native(), run, suffix);
}

std::string inode_of(const Descriptor& file) {
  struct stat status {};
  ::fstat(file.get(), &status);
  const std::uint64_t inode = status.st_ino;
  return {reinterpret_cast<const char*>(&inode), sizeof inode};
}

/// Nothing when it exists already.
Descriptor create_file(const fs::path& path, mode_t mode, std::string_view content) {
  make_directories(path.parent_path());
  Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file && errno != EEXIST) fail_errno("create", path);
  if (file) write_all(file.get(), inode_of(file).append(content), path);
  return file;
}

/// Nothing unless the file was made here. It is left positioned after its inode number.
Descriptor open_file(const fs::path& path, int access) {
  Descriptor file(::open(path.c_str(), access | O_CLOEXEC));
  std::string inode(inode_bytes, '\0');
  if (!file || ::read(file.get(), inode.data(), inode.size()) < 0 || inode != inode_of(file))
    return {};
  return file;
}

struct flock one_byte(short type, std::int64_t offset) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1};
}

std::int64_t offset_of(std::int64_t locator) { return 1 + (locator & (INT64_MAX >> 1)); }

/// The notes are a sequence of counted strings, since paths and commands need not be UTF-8.
class Writer {
 public:
  void number(std::uint64_t value) { bytes.append(reinterpret_cast<const char*>(&value), 8); }
  void field(std::uint64_t value) { number(value); }
  void field(const std::string& text) {
    number(text.size());
    bytes += text;
  }
  void field(const fs::path& path) { field(path.native()); }
  void field(const LockNotes& notes) {
    field(notes.entries);
    field(notes.others);
  }
  template <typename T>
  void field(const std::vector<T>& items) {
    number(items.size());
    for (const T& item : items) field(item);
  }
  template <typename T>
  void field(const std::map<std::string, T>& items) {
    number(items.size());
    for (const auto& [key, value] : items) {
      field(key);
      field(value);
    }
  }

  std::string bytes;
};

/// Reads what Writer wrote, once its digest has been checked.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::uint64_t number() {
    std::uint64_t value = 0;
    take(8).copy(reinterpret_cast<char*>(&value), 8);
    return value;
  }
  void field(std::uint64_t& value) { value = number(); }
  void field(bool& value) { value = number() != 0; }
  void field(std::string& text) { text = take(number()); }
  void field(fs::path& path) { path = take(number()); }
  void field(LockNotes& notes) {
    field(notes.entries);
    field(notes.others);
  }
  template <typename T>
  void field(std::vector<T>& items) {
    items.resize(number());
    for (T& item : items) field(item);
  }
  template <typename T>
  void field(std::map<std::string, T>& items) {
    for (std::uint64_t left = number(); left > 0; --left) field(items[std::string(take(number()))]);
  }

 private:
  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view rest_;
};

/// Part of what the digest covers, so that notes in another layout read as absent.
constexpr std::string_view notes_layout = "notes/1";

void each_field(auto& notes, auto& stream) {
  const auto all = [&](auto&... fields) { (stream.field(fields), ...); };
  auto& check = notes.check;
  all(notes.paths, notes.roots, notes.copies, check.extractor_commands, check.observed,
      check.observe_commands, check.command_directory, check.binary, check.release, notes.notes);
}

}  // namespace

Lease::Lease(const fs::path& ledger, const std::string& run, std::size_t locks, bool create)
    : path_(file_of(ledger, run, ".lease")),
      private_usage_(locks),
      usage_(private_usage_.data()),
      guard_({}, [this] {
        owner_.close();
        claims_.close();
        claimed_.clear();
      }) {
  const std::size_t size = lease_bytes(locks);
  if (create) create_file(path_, 0666, std::string(size - inode_bytes, '\0'));
  const Descriptor file = open_file(path_, O_RDWR);
  if (!file || std::cmp_less(::lseek(file.get(), 0, SEEK_END), size)) return;
  void* mapping = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (mapping == MAP_FAILED) return;
  mapping_ = mapping;
  usage_ = reinterpret_cast<Usage*>(static_cast<char*>(mapping) + inode_bytes);
  mark_ = reinterpret_cast<std::uint64_t*>(usage_ + locks);
}

Lease::~Lease() {
  if (mapping_ != nullptr) ::munmap(mapping_, lease_bytes(private_usage_.size()));
}

void Lease::take() {
  const std::lock_guard held(guard_);
  owner_ = open_file(path_, O_RDWR);
  struct flock first = one_byte(F_WRLCK, 0);
  if (!owner_ || ::fcntl(owner_.get(), F_OFD_SETLK, &first) != 0) fail_errno("lock", path_);
}

bool Lease::claim(std::int64_t locator) {
  const std::lock_guard held(guard_);
  if (claimed_.contains(locator)) return false;
  if (!claims_) claims_ = Descriptor(::open(path_.c_str(), O_RDWR | O_CLOEXEC));
  struct flock byte = one_byte(F_WRLCK, offset_of(locator));
  // Any other failure only risks a second call, which is better than none.
  if (::fcntl(claims_.get(), F_OFD_SETLK, &byte) != 0 && errno == EAGAIN) return false;
  claimed_.insert(locator);
  return true;
}

void Lease::release(std::int64_t locator) {
  const std::lock_guard held(guard_);
  struct flock byte = one_byte(F_UNLCK, offset_of(locator));
  if (claimed_.erase(locator) != 0) ::fcntl(claims_.get(), F_OFD_SETLK, &byte);
}

void Lease::count_hit(std::size_t lock, double saved) {
  ++std::atomic_ref(usage_[lock].hits);
  if (saved != 0) std::atomic_ref(usage_[lock].saved) += saved;
}

void Lease::count_miss(std::size_t lock) { ++std::atomic_ref(usage_[lock].misses); }

Usage Lease::usage(std::size_t lock) const {
  Usage& shared = usage_[lock];
  return {std::atomic_ref(shared.hits), std::atomic_ref(shared.misses),
          std::min<double>(std::atomic_ref(shared.saved), 1e300)};
}

void Lease::mark_failed() {
  std::atomic_ref(*mark_).store(1);
  if (mapping_ != nullptr) ::msync(mapping_, lease_bytes(private_usage_.size()), MS_SYNC);
}

bool Lease::is_marked_failed() const { return std::atomic_ref(*mark_).load() != 0; }

Liveness liveness(const fs::path& ledger, const std::string& run) {
  const Descriptor file = open_file(file_of(ledger, run, ".lease"), O_RDONLY);
  struct flock first = one_byte(F_RDLCK, 0);
  if (!file || ::fcntl(file.get(), F_OFD_GETLK, &first) != 0) return Liveness::unknown;
  return first.l_type == F_UNLCK ? Liveness::abandoned : Liveness::running;
}

Usage live_usage(const fs::path& ledger, const std::string& run, std::size_t lock) {
  const Descriptor file = open_file(file_of(ledger, run, ".lease"), O_RDONLY);
  Usage usage;
  const auto offset = static_cast<off_t>(inode_bytes + lock * sizeof usage);
  return ::pread(file.get(), &usage, sizeof usage, offset) == sizeof usage ? usage : Usage();
}

void save_notes(const fs::path& ledger, const std::string& run, const RunNotes& notes) {
  Writer writer{std::string(notes_layout)};
  each_field(notes, writer);
  // For the user alone: the commands in it are not masked.
  create_file(file_of(ledger, run, ".notes"), 0600,
              std::string(Digest::of(writer.bytes).bytes()) + writer.bytes);
}

std::optional<RunNotes> load_notes(const fs::path& ledger, const std::string& run) {
  const fs::path path = file_of(ledger, run, ".notes");
  const Descriptor file = open_file(path, O_RDONLY);
  if (!file) return std::nullopt;
  const std::string bytes = read_all(file.get(), limits::lock_bytes, path.native());
  const std::string_view body =
      std::string_view(bytes).substr(std::min(bytes.size(), Digest::size));
  if (!bytes.starts_with(Digest::of(body).bytes()) || !body.starts_with(notes_layout)) {
    return std::nullopt;
  }
  RunNotes notes;
  Reader reader(body.substr(notes_layout.size()));
  each_field(notes, reader);
  return notes;
}

void remove_run_files(const fs::path& ledger, const std::string& run) noexcept {
  for (const char* suffix : {".notes", ".lease"}) ::unlink(file_of(ledger, run, suffix).c_str());
}

}  // namespace runlock
