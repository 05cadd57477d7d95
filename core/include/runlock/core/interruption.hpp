#pragma once

namespace runlock {

/// Deletes the half-written files of work that is under way. It is for the handler of a signal that
/// is about to end the process, and is safe to call there.
void remove_temporary_files() noexcept;

}  // namespace runlock
