// Adding to the process's variables while other threads, which do not hold the GIL, read them.
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <list>

#include "binding.hpp"

namespace runlock::python {
namespace {

/// Does nothing if the variable is there. To add one, setenv() frees the list that a reader may be
/// walking, so this fills a spare place, or else makes a longer list and keeps the old one.
void add_variable(const std::string& name, const std::string& value) {
  // Neither is ever freed, since the variables are read until the process is gone.
  static auto& lists = *new std::list<std::vector<char*>>();
  static auto& texts = *new std::list<std::string>();
  if (std::getenv(name.c_str()) != nullptr) return;
  std::size_t count = 0;
  while (environ != nullptr && environ[count] != nullptr) ++count;
  if (lists.empty() || lists.back().data() != environ || count + 1 == lists.back().size())
    lists.emplace_back(environ, environ + count).resize(2 * count + 2);
  std::vector<char*>& list = lists.back();
  list[count + 1] = nullptr;
  std::atomic_ref(list[count]).store(texts.emplace_back(name + '=' + value).data());
  std::atomic_ref(environ).store(list.data());
}

}  // namespace

void bind_variables(py::module_& module) { module.def("add_variable", add_variable); }

}  // namespace runlock::python
