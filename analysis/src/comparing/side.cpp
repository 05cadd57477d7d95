#include "comparing/side.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <set>
#include <unordered_map>

#include "runlock/internal/json_cursor.hpp"
#include "runlock/internal/text.hpp"
#include "runlock/ledger/results.hpp"

namespace runlock::analysis {
namespace {

/// For each run, a number that it has in common with the runs that it shares answers with.
std::vector<std::size_t> groups_of(Side& side) {
  std::vector<std::size_t> leaders(side.runs.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](std::size_t run) {
    while (leaders[run] != run) run = leaders[run];
    return run;
  };
  std::unordered_map<std::int64_t, std::size_t> holders;
  for (std::size_t run = 0; run < leaders.size(); ++run) {
    for (const std::int64_t answer : side.records.answers(side.runs[run].id)) {
      const std::size_t other = leader_of(holders.try_emplace(answer, run).first->second);
      const std::size_t own = leader_of(run);
      leaders[std::max(own, other)] = std::min(own, other);
    }
  }
  for (const auto& held : holders) side.answers.push_back(held.first);
  std::ranges::sort(side.answers);
  for (std::size_t run = 0; run < leaders.size(); ++run) leaders[run] = leader_of(run);
  return leaders;
}

struct Reading {
  std::string id;
  std::size_t group;
  double mean;
  double unscored;
};

void add_readings(std::string_view scores, std::size_t group,
                  std::map<std::string, std::vector<Reading>>& readings, Side& side) {
  JsonCursor cursor(scores, "a run's scores");
  cursor.members([&](const std::string& name) {
    SideMetric& metric = side.metrics[name];
    std::vector<Reading>& own = readings[name];
    cursor.members([&](const std::string& id) {
      double sum = 0;
      double count = 0;
      double all = 0;
      cursor.items([&] {
        all += 1;
        const std::string text = cursor.text();
        double sample = 0;
        if (std::from_chars(text.data(), text.data() + text.size(), sample).ec != std::errc())
          return;
        sum += sample;
        count += 1;
        metric.lowest = std::min(metric.lowest, sample);
        metric.highest = std::max(metric.highest, sample);
      });
      own.push_back({id, group, count > 0 ? sum / count : NAN, count > 0 ? 1 - count / all : 1});
    });
  });
}

/// Each group gives an item the score of its latest run that has one.
void average(std::vector<Reading> readings, SideMetric& metric) {
  const auto by_item = [](const Reading& a, const Reading& b) {
    return std::tie(a.id, a.group) < std::tie(b.id, b.group);
  };
  if (!std::ranges::is_sorted(readings, by_item)) std::ranges::stable_sort(readings, by_item);
  for (auto first = readings.begin(); first != readings.end();) {
    double sum = 0;
    double count = 0;
    double groups = 0;
    double unscored = 0;
    auto next = first;
    for (std::size_t counted = SIZE_MAX; next != readings.end() && next->id == first->id; ++next) {
      if (next == first || next->group != (next - 1)->group) groups += 1;
      if (std::isnan(next->mean) || std::exchange(counted, next->group) == next->group) continue;
      sum += next->mean;
      count += 1;
      unscored += next->unscored;
    }
    metric.items.emplace_back(std::move(first->id), count > 0 ? sum / count : NAN);
    metric.unscored.push_back((unscored + groups - count) / groups);
    first = next;
  }
}

std::string hint_at_field(const Side& side, const std::string& wanted) {
  const std::optional<ScoredItems>& items = side.latest().items;
  const std::string document = items ? side.records.blob(items->fields).value_or("{}") : "{}";
  std::vector<std::string> names;
  JsonCursor(document, "a run's fields").members([&](const std::string& name) {
    if (!name.starts_with('#')) names.push_back(name);
  });
  return names.empty() ? "" : suggestion(wanted, names);
}

}  // namespace

Conditions conditions_of(const RunFacts& run) {
  Conditions conditions;
  if (run.gateway) {
    for (auto [asked, answered] : run.gateway->models) {
      // A name that only repeats the request's says less than any other.
      if (answered.size() > 1) std::erase(answered, asked);
      std::ranges::sort(answered);
      conditions[{"model", asked}] = join(answered, ", ");
    }
    for (const auto& [name, identity] : run.gateway->upstreams)
      conditions[{"upstream", name}] = identity;
  }
  if (run.items && (!run.gateway || run.gateway->models.empty())) {
    for (const std::string& model : run.items->models) conditions[{"model", model}] = model;
  }
  for (const char* name :
       {"volatile", "ignore_fields", "cache_outside_state", "routers", "recorded"}) {
    const auto found = run.settings.find(name);
    if (found == run.settings.end()) continue;
    const std::set<std::string> texts(found->second.begin(), found->second.end());
    conditions[{"setting", name}] = texts.empty() ? "on" : join({texts.begin(), texts.end()}, ", ");
  }
  for (const Finding& finding : run.postflight ? run.postflight->findings : Findings()) {
    if (finding.kind == FindingKind::unlocked_read && finding.observed)
      conditions[{"unlocked-file", finding.path}] = brief_id(*finding.observed);
  }
  return conditions;
}

Side::Side(const Ledger& ledger, std::string name, std::vector<RunFacts> counted,
           std::vector<std::string> left_out)
    : records(ledger), runs(std::move(counted)) {
  summary = {std::move(name),    latest().locks, latest().command, latest().labels, {}, 0,
             std::move(left_out)};
  for (const LockRecord& lock : latest().locks) {
    if (const auto document = lock.digest ? records.blob(*lock.digest) : std::nullopt;
        document && latest().attribution != Attribution::refused)
      locks[lock.instrument] = Results(ledger).lock_of(*lock.digest);
  }
  const std::vector<std::size_t> groups = groups_of(*this);
  std::map<std::string, std::vector<Reading>> readings;
  std::set<std::pair<std::size_t, std::string>> read;
  std::map<std::string, std::map<std::size_t, double>> headlines;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const RunFacts& run = runs[i];
    summary.runs.push_back(run.id);
    summary.samples += groups[i] == i ? 1 : 0;
    for (const auto& [metric, value] : run.metrics) headlines[metric].try_emplace(groups[i], value);
    for (const auto& [metric, word] : run.non_finite) metrics[metric].word = word;
    if (!run.items || !read.emplace(groups[i], run.items->scores).second) continue;
    if (const auto scores = records.blob(run.items->scores))
      add_readings(*scores, groups[i], readings, *this);
  }
  for (auto& [metric, own] : readings) average(std::move(own), metrics[metric]);
  for (const auto& [metric, by_group] : headlines) {
    double mean = 0;
    for (const auto& [group, value] : by_group)
      mean += value / static_cast<double>(by_group.size());
    if (metrics[metric].word.empty()) metrics[metric].headline = mean;
  }
}

const std::map<std::string, std::string>& Side::field(const std::string& name) const {
  const auto [found, is_new] = fields_.try_emplace(name);
  std::map<std::string, std::string>& values = found->second;
  std::set<std::string> read;
  for (const RunFacts& run : runs) {
    if (!is_new || !run.items || !read.insert(run.items->fields).second) continue;
    const std::string document = records.blob(run.items->fields).value_or("{}");
    JsonCursor cursor(document, "a run's fields");
    cursor.members([&](const std::string& one) {
      if (lower_case(one) == lower_case(name))
        cursor.members(
            [&](const std::string& id) { values.try_emplace(values.end(), id, cursor.text()); });
    });
  }
  return values;
}

std::vector<std::size_t> Side::clusters_of(const std::vector<const std::string*>& ids,
                                           const std::string& name) const {
  const std::map<std::string, std::string>& values = field(name.empty() ? "cluster" : name);
  if (values.empty() && name.empty()) return {};
  if (values.empty())
    fail(ErrorCode::bad_input, "the items of {} have no field '{}' to cluster them by{}",
         printable(summary.name), printable(name), printable(hint_at_field(*this, name)));
  // An item that lacks the field is a cluster by itself.
  std::unordered_map<std::string, std::size_t> numbers;
  std::vector<std::size_t> clusters;
  for (const std::string* id : ids) {
    const auto value = values.find(*id);
    const bool has_one = value != values.end() && value->second != "\"\"";
    clusters.push_back(
        numbers.try_emplace(has_one ? value->second : ' ' + *id, numbers.size()).first->second);
  }
  return clusters;
}

std::optional<Interval> Side::interval(const SideMetric& metric, const std::string& cluster,
                                       std::optional<double> worst) const {
  Sample sample{.lowest = metric.lowest, .highest = metric.highest};
  std::vector<const std::string*> ids;
  for (std::size_t i = 0; i < metric.items.size(); ++i) {
    const auto& [id, score] = metric.items[i];
    if (std::isnan(score) && !worst) continue;
    const double own = std::isnan(score) ? 0 : score;
    ids.push_back(&id);
    sample.values.push_back(own + metric.unscored[i] * (worst.value_or(own) - own));
    sample.highest = std::max(sample.highest, sample.values.back());
  }
  if (ids.empty()) return std::nullopt;
  sample.clusters = clusters_of(ids, cluster);
  return interval_of_mean(sample);
}

std::vector<std::string> metrics_named(const std::string& wanted,
                                       const std::vector<std::string>& names) {
  if (std::ranges::count(names, wanted) > 0) return {wanted};
  const std::string ending = '.' + lower_case(wanted);
  std::vector<std::string> found;
  std::ranges::copy_if(names, std::back_inserter(found), [&](const std::string& name) {
    // lm-eval puts the name of a filter after a comma.
    const std::string lower = '.' + lower_case(name);
    return lower.ends_with(ending) || lower.substr(0, lower.rfind(',')).ends_with(ending);
  });
  return found;
}

std::size_t count_common(const std::vector<std::int64_t>& one,
                         const std::vector<std::int64_t>& other) {
  std::vector<std::int64_t> both;
  std::ranges::set_intersection(one, other, std::back_inserter(both));
  return both.size();
}

}  // namespace runlock::analysis
