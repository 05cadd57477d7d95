// Locks, and checks that need no ledger.
#include <chrono>

#include "binding.hpp"
#include "runlock/core/verify.hpp"
#include "runlock/formats/extractors.hpp"
#include "runlock/formats/spec.hpp"

namespace runlock::python {
namespace {

namespace fs = std::filesystem;

/// Lets Ctrl-C stop a long check.
Progress interruptible() {
  return [](std::uint64_t /*done*/, std::uint64_t /*total*/) {
    using Clock = std::chrono::steady_clock;
    thread_local Clock::time_point next;
    if (Clock::now() < next) return;
    next = Clock::now() + std::chrono::milliseconds(100);
    const py::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  };
}

template <typename Call>
auto calling_back(const Call& call) {
  const py::gil_scoped_acquire held;
  try {
    return call();
  } catch (const py::error_already_set& error) {
    if (error.matches(PyExc_Exception)) throw;
    throw Interrupted{error};
  }
}

void add_resolver(CheckOptions& options, const std::function<Dimensions()>& resolve) {
  options.resolvers.emplace_back([resolve] { return calling_back(resolve); });
}

void add_extractor(CheckOptions& options, const std::string& name,
                   const std::function<std::string(py::bytes, std::string_view)>& extract) {
  const Extractor extractor = [extract](const ExtractorInput& input) {
    return calling_back([&] { return extract(py::bytes(input.bytes), input.argument); });
  };
  if (!options.extractors.emplace(name, extractor).second) {
    throw py::value_error("there is an extractor '" + name + "' already; choose another name");
  }
}

}  // namespace

void bind_checks(py::module_& module) {
  py::class_<CheckOptions>(module, "CheckOptions")
      .def(py::init([] {
        return CheckOptions{.extractors = builtin_extractors(), .progress = interruptible()};
      }))
      .def("add_extractor", add_extractor)
      .def("add_resolver", add_resolver)
      .def_readwrite("observed", &CheckOptions::observed)
      .def_readwrite("extractor_commands", &CheckOptions::extractor_commands)
      .def_readwrite("observe_commands", &CheckOptions::observe_commands)
      .def_property(
          "binary", [](const CheckOptions& options) { return options.binary.native(); },
          [](CheckOptions& options, const std::string& path) { options.binary = path; })
      .def_readwrite("release", &CheckOptions::release)
      .def_readwrite("strict", &CheckOptions::strict);

  py::class_<FrozenLock>(module, "FrozenLock")
      .def_readonly("path", &FrozenLock::path)
      .def_readonly("root", &FrozenLock::root)
      .def_readonly("document", &FrozenLock::document)
      .def_property_readonly("first_file", [](const FrozenLock& frozen) {
        return frozen.lock ? frozen.lock->entries.at(0).path : frozen.path.filename().native();
      });
  module.def(
      "load_lock",
      [](const fs::path& where, const std::optional<fs::path>& root) {
        return load_lock(where, root.value_or(""));
      },
      Unlocked());
  module.def("stale_lock_warning", stale_lock_warning, Unlocked());
  module.def("restore_lock", restore_lock, Unlocked());

  module.def("verify", [](const std::vector<FrozenLock>& locks, const CheckOptions& options) {
    const Findings findings = unlocked([&] { return verify(locks, options); });
    return to_python(Json::Object{{"pass", !first_error(findings)},
                                  {"findings", to_json(findings)},
                                  {"limits", limits_of_pass(locks, options)}});
  });
  // Findings cross as JSON text, which a worker can send home.
  module.def("describe", [](const std::string& findings) {
    return describe(findings_from_json(Json::parse(findings)));
  });
  module.def("passes", [](const std::string& findings) {
    return !first_error(findings_from_json(Json::parse(findings)));
  });
  py::class_<Bracket>(module, "Bracket")
      .def(py::init([](const std::vector<FrozenLock>& locks, const CheckOptions& options) {
        return unlocked([&] { return Bracket(locks, options); });
      }))
      .def("before", [](const Bracket& bracket) { return to_json(bracket.before()).dump(); })
      .def(
          "after", [](const Bracket& bracket) { return to_json(bracket.after()).dump(); },
          Unlocked());
}

}  // namespace runlock::python
