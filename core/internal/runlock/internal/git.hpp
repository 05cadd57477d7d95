#pragma once

#include <optional>
#include <runlock/internal/file.hpp>
#include <runlock/internal/process.hpp>
#include <set>
#include <string>
#include <vector>

namespace runlock {

/// The nearest directory at or above `directory` that has a .git. It does not ask git.
std::optional<fs::path> top_of_repository(const fs::path& directory);

/// The directory, usually .git, that all of a repository's worktrees share. `top` is a worktree's.
std::optional<fs::path> common_git_directory(const fs::path& top);

/// The place in the main worktree of a directory in a linked one; otherwise the directory itself.
fs::path in_main_worktree(const fs::path& directory);

/// Tells apart the worktrees of the repository here: the top of a linked one, or else "main".
std::optional<std::string> worktree_here();

/// Runs git in `directory`, without letting it write.
Captured run_git(const fs::path& directory, std::vector<std::string> arguments,
                 std::string_view input = {});

/// The files below `directory` that git neither tracks nor ignores, relative to it.
/// Outside a repository there are none. Throws if git cannot say.
std::set<std::string> untracked_by_git(const fs::path& directory);
/// Those of `paths`, which are relative to `directory`, that git ignores. Otherwise as above.
std::set<std::string> ignored_by_git(const fs::path& directory,
                                     const std::vector<std::string>& paths);

}  // namespace runlock
