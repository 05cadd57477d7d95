#pragma once

#include <cstdint>

#include "runlock/internal/file.hpp"

// The files that an open run keeps beside the ledger, in LEDGER-runs/. None of them is evidence:
// they are never backed up or merged, and they go when the run closes. Each starts with its own
// inode number, so that one in a copied directory is seen not to be this machine's.
namespace runlock {

constexpr std::size_t inode_bytes = sizeof(std::uint64_t);

fs::path run_file_path(const fs::path& ledger, const std::string& run, std::string_view suffix);
/// Does nothing when the file exists already.
void create_run_file(const fs::path& path, std::string_view content);
/// No descriptor unless the file was made here. It is left positioned after its inode number.
Descriptor open_run_file(const fs::path& path, int access);
void remove_run_files(const fs::path& ledger, const std::string& run) noexcept;

}  // namespace runlock
