// The one file that includes CLI11, which is slow to compile.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "command.hpp"
#include "help.hpp"
#include "output.hpp"

namespace runlock::cli {
namespace {

CLI::Option* declare(CLI::App& app, const Option& option) {
  if (!option.is_positional() && option.value.empty()) {
    return app.add_flag(option.name)->disable_flag_override();
  }
  CLI::Option* declared = app.add_option(option.name)->required(option.count == Option::required);
  if (option.count == Option::bare) return declared->expected(0, 1);
  if (option.count != Option::many) return declared;
  return option.is_positional() ? declared->expected(1, -1)->allow_extra_args()
                                : declared->take_all();
}

[[noreturn]] void fail_usage(const Command& command, std::string_view problem) {
  fail(ErrorCode::bad_input, "{}\nusage: {}\nsuch as: {}\n`runlock {} --help` lists the options",
       problem, usage(command), command.examples.substr(0, command.examples.find('\n')),
       command.name);
}

void refuse_leftover(const Command& command, const std::string& word) {
  std::vector<std::string> known;
  for (const Option& option : command.options) {
    if (!option.is_positional()) known.push_back(option.key());
  }
  const std::string name = word.substr(0, word.find('='));
  if (word.starts_with('-')) {
    fail_usage(command,
               fmt::format("unknown option {}{}", printable(name), suggestion(name, known)));
  }
  fail_usage(command, fmt::format("unexpected argument '{}'{}", printable(word),
                                  command.takes_command ? "; put -- before the command"
                                  : std::count(known.begin(), known.end(), "--lock") != 0
                                      ? "; name a lock with --lock"
                                      : ""));
}

}  // namespace

std::optional<Arguments> parse(const Command& command, std::vector<std::string> words) {
  Arguments arguments;
  const auto dashes = std::find(words.begin(), words.end(), "--");
  if (command.takes_command && dashes != words.end()) {
    arguments.command.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }
  CLI::App app;
  app.allow_extras();
  std::map<std::string, CLI::Option*> declared;
  for (const Option& option : command.options) declared[option.key()] = declare(app, option);
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    print("{}", help_of(command));
    return std::nullopt;
  } catch (const CLI::Error& error) {
    fail_usage(command, printable(error.what()));
  }
  for (const std::string& word : app.remaining()) {
    if (word != "--") refuse_leftover(command, word);
  }
  for (const Option& option : command.options) {
    const std::vector<std::string>& given = declared[option.key()]->results();
    if (given.size() > 1 && option.count != Option::many && !option.value.empty()) {
      fail_usage(command, option.key() + " was given twice");
    }
    if (!given.empty()) arguments.values[option.key()] = given;
  }
  if (command.takes_command && command.needs_command && arguments.command.empty()) {
    fail_usage(command, "give the command to run, after --");
  }
  return arguments;
}

}  // namespace runlock::cli
