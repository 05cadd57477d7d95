#include <set>

#include "command.hpp"
#include "output.hpp"

namespace runlock::cli {
namespace {

/// For the words typed so far, the words that can follow: the arms of a shell `case`.
std::string case_arms() {
  std::string arms;
  std::map<std::string, std::set<std::string>> groups;
  for (const Command& command : all_commands()) {
    std::vector<std::string> options{"--help"};
    for (const Option& option : command.options) {
      if (!option.is_positional()) options.push_back(option.key());
    }
    arms += fmt::format("    '{} '*) choices='{}' ;;\n", command.name, join(options, " "));
    const auto words = split(command.name, ' ');
    groups[""].emplace(words[0]);
    if (words.size() > 1) groups[std::string(words[0]) + ' '].emplace(words[1]);
  }
  for (const auto& [typed, next] : groups) {
    arms +=
        fmt::format("    '{}') choices='{}' ;;\n", typed, join({next.begin(), next.end()}, " "));
  }
  return arms;
}

constexpr std::string_view bash = R"sh(_runlock() {{
  local typed= choices= word current=${{COMP_WORDS[COMP_CWORD]}}
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do typed+="$word "; done
  case $typed in
    *' -- '*) ;;
{}  esac
  [[ $choices == -* && $current != -* ]] && choices=
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}}
complete -o default -F _runlock runlock
)sh";

constexpr std::string_view zsh = R"sh(#compdef runlock
local typed= choices= word
for word in "${{(@)words[2,CURRENT-1]}}"; do typed+="$word "; done
case $typed in
    *' -- '*) ;;
{}esac
if [[ -z $choices || ( $choices == -* && $words[CURRENT] != -* ) ]]; then
  _files
else
  compadd -- ${{=choices}}
fi
)sh";

int completion(const Arguments& arguments) {
  const std::string shell = arguments.text("SHELL");
  if (shell != "bash" && shell != "zsh")
    fail(ErrorCode::bad_input, "the shell must be bash or zsh");
  write_to(stdout, fmt::format(fmt::runtime(shell == "bash" ? bash : zsh), case_arms()));
  return status::success;
}

}  // namespace

Command completion_command() {
  return {"completion",
          "Print a shell's completion script",
          "",
          "source <(runlock completion bash)\nrunlock completion zsh > ~/.zfunc/_runlock",
          {{"SHELL", "", "bash or zsh", Option::required}},
          completion};
}

}  // namespace runlock::cli
