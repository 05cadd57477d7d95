#pragma once

#include <runlock/core/lock.hpp>
#include <runlock/internal/file.hpp>
#include <runlock/workflow/notice.hpp>

namespace runlock {

/// Warns of locked files that will change or go by themselves: those of editors and of git, and
/// those that git ignores among others that it does not.
void warn_of_litter(const Lock& lock, const fs::path& root, const Notify& notify);

/// The locked files that git neither tracks nor ignores.
std::vector<std::string> not_in_git(const Lock& lock, const fs::path& root);

/// A sealed directory takes in whatever has been left there, which nobody may have meant to lock.
void tell_of_added_files(const Lock& before, const Lock& now, const std::filesystem::path& root,
                         const Notify& notify);

}  // namespace runlock
