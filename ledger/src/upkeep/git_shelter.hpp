#pragma once

#include "runlock/internal/file.hpp"

// `git clean -xfd` deletes a project's .runlock, and `git worktree remove` deletes the whole
// project. So in a repository, a project's ledger is kept in a directory inside .git, its shelter,
// which all worktrees share. Links in .runlock lead there, and are made again when they have gone.

namespace runlock {

/// Whether a project has a ledger or a home in its shelter.
bool has_shelter(const fs::path& project);

/// Where the project's ledger is, or where a new one goes. One that is still in .runlock is moved
/// first. It stays there outside a repository, while it is in use, and if .git cannot be written.
fs::path sheltered_ledger(const fs::path& project);

/// Makes the project's .runlock/sync, the home of a project on a network file system. In a
/// repository that is a link into the shelter.
void prepare_sheltered_home(const fs::path& project);

/// Moves a home that is not yet in the shelter, or makes the link to it again.
void restore_sheltered_home(const fs::path& project) noexcept;

/// The directory that a ledger's project is in, as far as the ledger's own path tells.
fs::path project_of(const fs::path& ledger);

}  // namespace runlock
