#include "oci/tar.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <array>
#include <memory>

#include "runlock/internal/shared_library.hpp"

namespace runlock {
namespace {

struct Archive {
  SharedLibrary library{"libarchive.so.13", "libarchive13"};
  RUNLOCK_IMPORT(archive_read_new);
  RUNLOCK_IMPORT(archive_read_free);
  RUNLOCK_IMPORT(archive_read_support_filter_gzip);
  RUNLOCK_IMPORT(archive_read_support_filter_zstd);
  RUNLOCK_IMPORT(archive_read_support_format_tar);
  RUNLOCK_IMPORT(archive_read_support_format_empty);
  RUNLOCK_IMPORT(archive_read_open);
  RUNLOCK_IMPORT(archive_read_next_header);
  RUNLOCK_IMPORT(archive_read_data);
  RUNLOCK_IMPORT(archive_error_string);
  RUNLOCK_IMPORT(archive_entry_pathname);
  RUNLOCK_IMPORT(archive_entry_hardlink);
  RUNLOCK_IMPORT(archive_entry_symlink);
  RUNLOCK_IMPORT(archive_entry_filetype);
  RUNLOCK_IMPORT(archive_entry_size);
};

const Archive& lib() {
  static const Archive loaded;
  return loaded;
}

/// Feeds libarchive, holding an exception that must not unwind through C.
struct Source {
  const ByteStream& stream;
  std::exception_ptr failure;

  static la_ssize_t read(archive* /*reader*/, void* self, const void** bytes) {
    auto& source = *static_cast<Source*>(self);
    try {
      const std::string_view piece = source.stream();
      *bytes = piece.data();
      return static_cast<la_ssize_t>(piece.size());
    } catch (...) {
      source.failure = std::current_exception();
      return -1;
    }
  }

  void finish() const {
    if (failure) std::rethrow_exception(failure);
    while (!stream().empty()) {
    }
  }
};

std::string text_of(const char* text) { return text == nullptr ? "" : text; }

TarMember member_of(archive_entry* entry) {
  TarMember member{.path = text_of(lib().archive_entry_pathname(entry)),
                   .target = text_of(lib().archive_entry_hardlink(entry)),
                   .size = lib().archive_entry_size(entry)};
  const auto type = lib().archive_entry_filetype(entry);
  if (!member.target.empty()) {
    member.type = TarMember::hard_link;
  } else if (type == AE_IFLNK) {
    member.type = TarMember::symbolic_link;
    member.target = text_of(lib().archive_entry_symlink(entry));
  } else if (type == AE_IFREG || type == AE_IFDIR) {
    member.type = type == AE_IFREG ? TarMember::file : TarMember::directory;
  }
  return member;
}

}  // namespace

void read_tar(const ByteStream& archive,
              const std::function<void(const TarMember&, const ByteStream&)>& visit) {
  Source source{archive};
  const std::unique_ptr<::archive, int (*)(::archive*)> reader(lib().archive_read_new(),
                                                               lib().archive_read_free);
  const auto checked = [&](la_ssize_t result) {
    // A warning is a name that this locale cannot spell; its bytes are kept.
    if (result >= ARCHIVE_OK || result == ARCHIVE_WARN) return result;
    source.finish();  // A wrong digest is the better explanation, if there is one.
    fail(ErrorCode::remote, "a layer is not a tar archive: {}",
         as_utf8(text_of(lib().archive_error_string(reader.get()))));
  };
  lib().archive_read_support_filter_gzip(reader.get());
  lib().archive_read_support_filter_zstd(reader.get());
  lib().archive_read_support_format_tar(reader.get());
  lib().archive_read_support_format_empty(reader.get());
  checked(lib().archive_read_open(reader.get(), &source, nullptr, Source::read, nullptr));
  std::array<char, 16384> buffer{};
  const ByteStream content = [&] {
    const la_ssize_t count = lib().archive_read_data(reader.get(), buffer.data(), buffer.size());
    return std::string_view(buffer.data(), checked(count < 0 ? ARCHIVE_FATAL : count));
  };
  for (archive_entry* entry = nullptr;
       checked(lib().archive_read_next_header(reader.get(), &entry)) != ARCHIVE_EOF;) {
    visit(member_of(entry), content);
  }
  source.finish();
}

}  // namespace runlock
