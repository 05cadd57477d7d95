#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runlock/core/json.hpp"

namespace runlock {

/// What a pack's image declares. runlock records these and does not enforce them.
struct PackDeclarations {
  bool emits_items = true;
  std::optional<std::string> calibrates;
  std::vector<std::string> egress;
  std::int64_t memory_mb = 2048;
  double cpus = 2.0;
  std::int64_t pids = 512;
};

struct Pack {
  std::string id;
  /// In a lock, always NAME@sha256:...
  std::string image;
  /// Slot to system name.
  std::map<std::string, std::string> systems;
  Json::Object params;
  /// One per replicate.
  std::vector<std::uint64_t> seeds;
  PackDeclarations declared;
};

struct System {
  std::string type;
  Json::Object params;
};

/// A frozen plan: container images in place of files.
struct PlanLock {
  std::string plan_name;
  std::string access_tier;
  Json::Integer root_seed{"0"};
  std::map<std::string, System> systems;
  std::vector<Pack> packs;
};

/// What an image name resolved to.
struct ResolvedImage {
  /// NAME@sha256:...
  std::string pinned;
  /// The text of /app/manifest.yaml; nothing when the image has none.
  std::optional<std::string> manifest;
  /// For the user; usually empty.
  std::string warning;
};
using ImageResolver = std::function<ResolvedImage(const std::string& image)>;

/// A plan lock that has been computed and not yet saved.
struct PlanDraft {
  PlanLock plan;
  /// Each image as the plan names it, to what it was pinned to.
  std::map<std::string, std::string> resolved;
  std::vector<std::string> warnings;
};

/// Reads plan.lock.json. Errors name `source` and the cause.
PlanLock parse_plan_lock(std::string_view text, std::string_view source = "plan.lock.json");
/// The text of plan.lock.json, whose SHA-256 is the plan's lock digest.
std::string lock_text(const PlanLock& plan);
/// The document of plan.lock.json.
Json to_json(const PlanLock& plan);
/// One replicate of one pack, with the systems that it names: all that its command needs.
Json unit_json(const PlanLock& plan, const Pack& pack, std::size_t replicate);

}  // namespace runlock
