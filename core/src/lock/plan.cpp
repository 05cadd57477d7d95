// The plan lock format. Format 4 is shared with the Touchstone evaluation tool, byte for byte.
#include "runlock/core/plan.hpp"

#include <charconv>
#include <set>

#include "json/json_fields.hpp"
#include "runlock/internal/lock_files.hpp"
#include "runlock/internal/text.hpp"

namespace runlock {
namespace {

constexpr int lock_format = 4;

Json to_json(const System& system) {
  return Json::Object{{"type", system.type}, {"params", system.params}};
}

Json::Object without_seeds(const Pack& pack) {
  const PackDeclarations& declared = pack.declared;
  return {{"id", pack.id},
          {"image", pack.image},
          {"systems", pack.systems},
          {"params", pack.params},
          {"calibrates", declared.calibrates},
          {"egress", declared.egress},
          {"emits_items", declared.emits_items},
          {"resources", Json::Object{{"cpus", declared.cpus},
                                     {"memory_mb", declared.memory_mb},
                                     {"pids", declared.pids}}}};
}

std::vector<std::uint64_t> read_seeds(const JsonFields& fields) {
  std::vector<std::uint64_t> seeds;
  for (const Json& item : fields.need("seeds", &Json::is_array, "an array").array()) {
    const std::string digits = item.dump();
    const char* end = digits.data() + digits.size();
    const auto read = std::from_chars(digits.data(), end, seeds.emplace_back());
    if (read.ec != std::errc() || read.ptr != end) {
      fields.refuse("seeds", "a seed must be an unsigned 64-bit integer");
    }
  }
  if (seeds.empty()) fields.refuse("seeds", "the pack has no seeds");
  return seeds;
}

Pack read_pack(const JsonFields& fields, const PlanLock& plan) {
  fields.allow({"id", "image", "systems", "params", "seeds", "calibrates", "egress", "emits_items",
                "resources"});
  Pack pack{fields.required_text("id"), fields.required_text("image"), fields.text_map("systems"),
            fields.need("params", &Json::is_object, "an object").object(), read_seeds(fields)};
  if (!is_pack_id(pack.id)) fields.refuse("id", "an id is 1 to 32 of a-z, 0-9 and _");
  const auto at = pack.image.rfind('@');
  if (at == std::string::npos || !Digest::parse(pack.image.substr(at + 1))) {
    fields.refuse("image", "the image is not pinned to a digest");
  }
  for (const auto& [slot, name] : pack.systems) {
    if (!plan.systems.contains(name)) {
      fields.refuse("systems", fmt::format("undefined system '{}'", name));
    }
  }
  PackDeclarations& declared = pack.declared;
  declared.emits_items = fields.need("emits_items", &Json::is_bool, "true or false").boolean();
  if (!fields["calibrates"].is_null()) declared.calibrates = fields.text("calibrates");
  declared.egress = fields.texts("egress");
  const JsonFields resources = fields.object("resources");
  resources.allow({"cpus", "memory_mb", "pids"});
  declared.cpus = resources.need("cpus", &Json::is_double, "a number such as 2.0").number();
  declared.memory_mb = resources.count("memory_mb");
  declared.pids = resources.count("pids");
  return pack;
}

}  // namespace

bool is_pack_id(std::string_view id) {
  return !id.empty() && id.size() <= 32 &&
         id.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

std::uint64_t replicate_seed(const Json::Integer& root_seed, std::string_view pack_id,
                             std::size_t replicate) {
  const Digest digest = Digest::of(fmt::format("{}:{}:{}", root_seed.digits, pack_id, replicate));
  std::uint64_t seed = 0;
  for (const char byte : digest.bytes().substr(0, 8)) {
    seed = seed << 8 | static_cast<unsigned char>(byte);
  }
  return seed;
}

PlanLock parse_plan_lock(std::string_view text, std::string_view source) {
  const JsonFields::Source file{source, text};
  const Json document = Json::parse(text, source);
  const JsonFields top(file, document, {});
  if (document["lock_format"] != Json(lock_format)) {
    top.refuse("lock_format", fmt::format("unknown lock_format {}; this runlock reads format {}",
                                          document["lock_format"].dump(), lock_format));
  }
  top.allow({"lock_format", "plan_name", "access_tier", "root_seed", "systems", "packs"});
  PlanLock plan{top.required_text("plan_name"),
                top.required_text("access_tier"),
                {top.need("root_seed", &Json::is_integer, "an integer").dump()}};
  const JsonFields systems = top.object("systems");
  for (const std::string& name : systems.keys()) {
    const JsonFields system = systems.object(name);
    system.allow({"type", "params"});
    plan.systems[name] = {system.required_text("type"),
                          system.need("params", &Json::is_object, "an object").object()};
  }
  std::set<std::string> ids;
  for (const Json& item : top.need("packs", &Json::is_array, "an array").array()) {
    const JsonFields fields(file, item, {"packs", std::to_string(plan.packs.size())});
    const Pack& pack = plan.packs.emplace_back(read_pack(fields, plan));
    if (!ids.insert(pack.id).second) fields.refuse("id", "the id is repeated");
  }
  if (plan.packs.empty()) top.refuse("packs", "the plan has no packs");
  return plan;
}

Json to_json(const PlanLock& plan) {
  Json::Object systems;
  for (const auto& [name, system] : plan.systems) systems[name] = to_json(system);
  Json::Array packs;
  for (const Pack& pack : plan.packs) {
    packs.emplace_back(without_seeds(pack)).object()["seeds"] = pack.seeds;
  }
  return Json::Object{{"lock_format", lock_format},
                      {"plan_name", plan.plan_name},
                      {"access_tier", plan.access_tier},
                      {"root_seed", plan.root_seed},
                      {"systems", systems},
                      {"packs", packs}};
}

std::string lock_text(const PlanLock& plan) { return to_json(plan).dump() + '\n'; }

Json unit_json(const PlanLock& plan, const Pack& pack, std::size_t replicate) {
  Json::Object unit = without_seeds(pack);
  Json::Object systems;
  for (const auto& [slot, name] : pack.systems) {
    (systems[slot] = to_json(plan.systems.at(name))).object()["name"] = name;
  }
  unit["systems"] = systems;
  unit["replicate"] = replicate;
  unit["seed"] = pack.seeds.at(replicate);
  unit["plan_name"] = plan.plan_name;
  unit["access_tier"] = plan.access_tier;
  return unit;
}

}  // namespace runlock
