// runlock._native: the library's calls, as they are. The package around it makes them Pythonic.
#include "binding.hpp"
#include "runlock/core/error.hpp"

namespace runlock::python {
namespace {

void translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (Interrupted& interrupted) {
    interrupted.cause.restore();
  } catch (const Error& error) {
    const py::object message = py::bytes(error.what()).attr("decode")("utf-8", "backslashreplace");
    const py::object type =
        py::module_::import("runlock._errors")
            .attr(error.code() == ErrorCode::cache_miss ? "CacheMiss" : "Error");
    PyErr_SetObject(type.ptr(), type(message, name_of(error.code())).ptr());
  }
}

}  // namespace
}  // namespace runlock::python

PYBIND11_MODULE(_native, module) {
  module.attr("version") = RUNLOCK_VERSION;
  pybind11::register_local_exception_translator(runlock::python::translate);
  runlock::python::bind_checks(module);
  runlock::python::bind_cache(module);
  runlock::python::bind_runs(module);
  runlock::python::bind_ledger(module);
  runlock::python::bind_results(module);
  runlock::python::bind_variables(module);
}
