// Where a ledger lives.
#include "sqlite/placement.hpp"

#include <fcntl.h>
#include <mntent.h>
#include <sys/vfs.h>

#include <array>
#include <cstdlib>
#include <memory>

#include "runlock/internal/text.hpp"
#include "runlock/ledger/ledger.hpp"

namespace runlock {
namespace {

/// FUSE serves local disks too, so only the kinds that are known to be remote count.
std::string remote_fuse_type(const fs::path& directory) {
  const std::unique_ptr<FILE, int (*)(FILE*)> mounts(::setmntent("/proc/self/mounts", "re"),
                                                     ::endmntent);
  std::string type;
  std::size_t longest = 0;
  mntent mount{};
  std::array<char, 8192> buffer{};
  while (mounts && ::getmntent_r(mounts.get(), &mount, buffer.data(), buffer.size()) != nullptr) {
    const std::string point = fs::path(mount.mnt_dir) / "";
    if (point.size() < longest || !(directory / "").native().starts_with(point)) continue;
    longest = point.size();
    type = mount.mnt_type;
  }
  for (const char* name : {"sshfs", "gcsfuse", "s3fs", "glusterfs", "rclone", "juicefs", "ceph"}) {
    if (type.find(name) != std::string::npos) return name;
  }
  return "";
}

std::string network_type(const fs::path& directory) {
  struct statfs status {};
  if (::statfs(directory.c_str(), &status) != 0) return "";
  switch (static_cast<std::uint32_t>(status.f_type)) {
    case 0x6969:
      return "NFS";
    case 0x517b:
    case 0xff534d42:
    case 0xfe534d42:
      return "SMB";
    case 0x0bd00bd0:
      return "Lustre";
    case 0x47504653:
      return "GPFS";
    case 0x19830326:
      return "BeeGFS";
    case 0x00c36400:
      return "CephFS";
    case 0x5346414f:
    case 0x6b414653:
      return "AFS";
    case 0x65735546:
      return remote_fuse_type(directory);
    default:
      return "";
  }
}

}  // namespace

void refuse_network_file_system(const fs::path& ledger) {
  fs::path directory = ledger.parent_path();
  while (!path_exists(directory)) directory = directory.parent_path();
  const std::string type = network_type(directory);
  if (type.empty()) return;
  fail(ErrorCode::ledger_refused,
       "the ledger {} is on a network file system ({}), where SQLite can lose data. Keep a ledger "
       "on each machine's own disk (set RUNLOCK_LEDGER), and combine them with `runlock backup` "
       "and `runlock merge`",
       shown_path(ledger), type);
}

void prepare_directory(const fs::path& ledger) {
  const fs::path directory = ledger.parent_path();
  make_directories(directory);
  if (directory.filename() != ".runlock") return;
  const fs::path ignore = directory / ".gitignore";
  const Descriptor file(::open(ignore.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file) write_all(file.get(), "*\n", ignore);
}

fs::path Ledger::locate() {
  const char* named = std::getenv("RUNLOCK_LEDGER");
  if (named != nullptr && *named != '\0') return real_path(named);
  const fs::path here = real_path(".");
  for (fs::path directory = here;; directory = directory.parent_path()) {
    if (path_exists(directory / ".runlock/ledger.db")) return directory / ".runlock/ledger.db";
    if (!directory.has_relative_path()) return here / ".runlock/ledger.db";
  }
}

}  // namespace runlock
