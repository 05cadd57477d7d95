// Which kind of file system a directory is on.
#include <mntent.h>
#include <sys/vfs.h>

#include <array>
#include <memory>

#include "runlock/internal/linux.hpp"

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

}  // namespace

std::string network_file_system(const fs::path& directory) {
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

}  // namespace runlock
