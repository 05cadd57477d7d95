#include "runlock/internal/file_digest.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "runlock/internal/sha256.hpp"
#include "runlock/internal/text.hpp"

namespace runlock {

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

}  // namespace runlock
