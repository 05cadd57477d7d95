// The job of examples/evaluation/harness, from C++. Start it in a copy of that evaluation.
#include <algorithm>
#include <fstream>
#include <iostream>
#include <runlock/core/error.hpp>
#include <runlock/core/key.hpp>
#include <runlock/formats/extractors.hpp>
#include <runlock/formats/spec.hpp>
#include <runlock/ledger/ledger.hpp>

namespace {

using runlock::Json;

/// A stand-in for a paid model: local, deterministic and free.
runlock::Value judge(const Json& item) {
  const bool passes = std::ranges::all_of(item["facts"].array(), [&](const Json& fact) {
    return item["answer"].string().find(fact.string()) != std::string::npos;
  });
  return {.bytes = Json(Json::Object{{"pass", passes}}).dump(), .is_json = true, .cost = 0.02};
}

void evaluate(const runlock::Run& run) {
  std::string prompt;
  std::getline(std::ifstream(run.root() / "prompts/judge.txt"), prompt, '\0');
  std::ifstream lines(run.root() / "data/cases.jsonl");
  int cases = 0;
  int passed = 0;
  int calls = 0;
  for (std::string line; std::getline(lines, line); ++cases) {
    const Json item = Json::parse(line);
    const Json request = Json::Object{{"prompt", prompt}, {"case", item}};
    const runlock::Attempt answer =
        run.cache().get_or_compute({"judge", "stand-in-1", runlock::payload_digest(request)}, [&] {
          ++calls;
          return judge(item);
        });
    if (!answer.warning().empty()) std::cerr << answer.warning() << '\n';
    if (Json::parse(answer.value().bytes)["pass"].boolean()) ++passed;
  }
  std::cout << passed << " of " << cases << " answers pass; paid for " << calls << " calls\n";
}

}  // namespace

int main() try {
  const auto ledger = runlock::Ledger::create();
  if (!std::filesystem::exists("instrument.lock.json")) {
    runlock::FreezeOptions options{.extractors = runlock::builtin_extractors()};
    runlock::Draft draft = runlock::draft_spec("instrument.yaml", options);
    ledger.freeze(std::move(draft), options);
  }
  const runlock::Run run = ledger.begin({runlock::load_lock("instrument.lock.json")},
                                        {.check = {.extractors = runlock::builtin_extractors()}});
  if (run.refused()) {
    std::cerr << "refused\n" << runlock::describe(run.preflight());
    return 121;
  }
  evaluate(run);
  const runlock::Verdict verdict = run.finish({.exit_code = 0});
  std::cerr << name_of(verdict.attribution) << '\n' << runlock::describe(verdict.findings);
  return verdict.attribution == runlock::Attribution::valid ? 0 : 122;
} catch (const runlock::Error& error) {
  std::cerr << error.what() << '\n';
  return 125;
}
