#include "outputs.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <runlock/formats/project.hpp>
#include <runlock/internal/glob.hpp>
#include <runlock/internal/limits.hpp>
#include <runlock/internal/sha256.hpp>
#include <runlock/internal/text.hpp>
#include <set>

namespace runlock {
namespace {

constexpr std::size_t most_metrics = 2000;

std::set<fs::path> files_matching(const FilePattern& pattern) {
  fs::path base = pattern.directory;
  fs::path rest;
  for (const fs::path& part : fs::path(pattern.text)) {
    // A name that exists is never read as a glob.
    (rest.empty() && (!has_wildcards(part.native()) || path_exists(base / part)) ? base : rest) /=
        part;
  }
  std::error_code error;
  base = base.lexically_normal();
  if (rest.empty() && fs::is_regular_file(base, error)) return {base};
  const Glob glob(rest.empty() ? "**" : rest.native());
  std::set<fs::path> files;
  for (fs::recursive_directory_iterator
           item(base, fs::directory_options::skip_permission_denied, error),
       end;
       item != end; item.increment(error)) {
    const std::string path = item->path().lexically_relative(base);
    const fs::path name = item->path().filename();
    if (name == ".git" || name == ".runlock" || !(glob.covers(path) || glob.reaches_into(path))) {
      item.disable_recursion_pending();
    } else if (glob.covers(path) && item->is_regular_file(error)) {
      files.insert(item->path());
    }
  }
  return files;
}

Descriptor open_to_read(const fs::path& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) == 0 && (!S_ISREG(status.st_mode) || is_guarded(status))) {
    fail(ErrorCode::bad_input, "{} is not an ordinary file", shown_path(path));
  }
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno == ENOENT) fail(ErrorCode::bad_input, "{} does not exist", shown_path(path));
  if (!file) fail_errno("read", path);
  return file;
}

Digest digest_of_ends(const fs::path& path, off_t size) {
  const Descriptor file = open_to_read(path);
  const off_t part = std::min<off_t>(size, 32768);
  std::string bytes(2 * part, '\0');
  if (::pread(file.get(), bytes.data(), part, 0) < 0 ||
      ::pread(file.get(), &bytes[part], part, size - part) < 0) {
    fail_errno("read", path);
  }
  return Digest::of(bytes);
}

auto content_stamp(const struct stat& status) {
  return std::tuple(status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
                    status.st_mtim.tv_nsec);
}

}  // namespace

Digest digest_of_file(const fs::path& path, std::uint64_t prefix, Digest* of_prefix) {
  const Descriptor file = open_to_read(path);
  Sha256 hash;
  std::string buffer(std::size_t{128} * 1024, '\0');
  for (std::uint64_t done = 0;;) {
    const std::size_t wanted =
        done < prefix ? std::min<std::uint64_t>(buffer.size(), prefix - done) : buffer.size();
    const ssize_t count = ::read(file.get(), buffer.data(), wanted);
    if (count == 0) return hash.finish();
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_errno("read", path);
    hash.update({buffer.data(), static_cast<std::size_t>(count)});
    done += count;
    if (done == prefix && of_prefix != nullptr) *of_prefix = hash.so_far();
  }
}

OutputWatch::OutputWatch(std::vector<FilePattern> outputs, std::optional<FilePattern> metrics)
    : outputs_(std::move(outputs)), metrics_(std::move(metrics)) {
  std::vector<FilePattern> all = outputs_;
  if (metrics_) all.push_back(*metrics_);
  for (const FilePattern& pattern : all) {
    for (const fs::path& file : files_matching(pattern)) {
      Before& before = before_[file];
      ::stat(file.c_str(), &before.status);
      names_[{before.status.st_dev, before.status.st_ino}] = file;
      try {
        before.ends = digest_of_ends(file, before.status.st_size);
      } catch (const Error&) {
        continue;  // If it can be read afterwards, it counts as written afresh.
      }
    }
  }
}

std::vector<fs::path> OutputWatch::written(const FilePattern& pattern, const Notify& notify) const {
  // By content, not by name, so that an old file that was only renamed is not claimed.
  std::set<decltype(content_stamp({}))> old;
  for (const auto& [path, before] : before_) old.insert(content_stamp(before.status));
  std::vector<fs::path> files;
  for (const fs::path& file : files_matching(pattern)) {
    struct stat status {};
    if (::stat(file.c_str(), &status) != 0 || old.contains(content_stamp(status))) continue;
    // It was moved or linked here. Some file systems round times to two seconds.
    if (status.st_mtime < began_ - 2) {
      notify.warn(
          fmt::format("{} is not recorded, because it was last written before the run began",
                      shown_path(file)));
    } else {
      files.push_back(file);
    }
  }
  if (files.empty())
    notify.warn(fmt::format("the run wrote no file that matches {}", printable(pattern.text)));
  return files;
}

Output OutputWatch::describe_output(const fs::path& file) const {
  const std::uintmax_t size = fs::file_size(file);
  auto before = before_.find(file);
  // It may have been renamed when it was done.
  if (struct stat now{}; before == before_.end() && ::stat(file.c_str(), &now) == 0) {
    const auto earlier = names_.find({now.st_dev, now.st_ino});
    if (earlier != names_.end()) before = before_.find(earlier->second);
  }
  const off_t old_size = before == before_.end() ? 0 : before->second.status.st_size;
  const bool has_old_start = old_size > 0 && std::cmp_less_equal(old_size, size) &&
                             digest_of_ends(file, old_size) == before->second.ends;
  Digest beginning;
  Output output{file, digest_of_file(file, has_old_start ? old_size : 0, &beginning).str(), size};
  if (has_old_start) output.appended_to = beginning.str();
  return output;
}

void OutputWatch::collect(const fs::path& root, Observations& seen, const Notify& notify) const {
  const auto guarded = [&](const std::function<void()>& work) {
    try {
      work();
    } catch (const std::exception& error) {
      notify.warn("a result was not recorded: " + printable(error.what()));
    }
  };
  std::set<fs::path> files;
  for (const FilePattern& pattern : outputs_)
    std::ranges::copy(written(pattern, notify), std::inserter(files, files.end()));
  if (const auto candidates = metrics_ ? written(*metrics_, notify) : std::vector<fs::path>();
      !candidates.empty()) {
    const fs::path& file = candidates.back();
    files.insert(file);
    if (candidates.size() > 1)
      notify.warn(fmt::format("several files match --metrics; {} is read", shown_path(file)));
    guarded([&] {
      seen.metrics =
          parse_metrics(read_file(file, limits::extractor_bytes), shown_path(file), most_metrics);
    });
    if (seen.metrics.empty())
      notify.warn(
          fmt::format("no number was taken from {}; one in quotes is text", shown_path(file)));
    if (seen.metrics.size() == most_metrics) {
      notify.warn(fmt::format("only the {} outermost numbers of {} are recorded", most_metrics,
                              shown_path(file)));
    }
  }
  for (const fs::path& file : files) {
    guarded([&] {
      Output& output = seen.outputs.emplace_back(describe_output(file));
      if (is_within(file, root)) output.path = file.lexically_relative(root);
    });
  }
}

}  // namespace runlock
