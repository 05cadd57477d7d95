#pragma once

#include <functional>
#include <utility>

namespace runlock {

/// Calls a function when it is destroyed. The function must not throw.
class ScopeExit {
 public:
  explicit ScopeExit(std::function<void()> action) : action_(std::move(action)) {}
  ScopeExit(ScopeExit&& other) noexcept : action_(std::exchange(other.action_, nullptr)) {}
  ScopeExit(const ScopeExit&) = delete;
  ScopeExit& operator=(const ScopeExit&) = delete;
  ScopeExit& operator=(ScopeExit&&) = delete;
  ~ScopeExit() {
    if (action_) action_();
  }

 private:
  std::function<void()> action_;
};

}  // namespace runlock
