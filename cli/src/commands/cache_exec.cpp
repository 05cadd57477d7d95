#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "inputs.hpp"
#include "output.hpp"
#include "runlock/internal/limits.hpp"
#include "supervisor.hpp"

namespace runlock::cli {
namespace {

/// Leaves get_or_compute() with nothing stored.
struct Unstored {
  int status;
};

/// Reads to the end. Output past the limit of a value goes straight on, and gives nothing.
std::optional<std::string> gather(int descriptor) {
  std::string output;
  bool too_large = false;
  std::array<char, 65536> buffer{};
  for (ssize_t count = 0; (count = ::read(descriptor, buffer.data(), buffer.size())) != 0;) {
    if (count < 0) continue;  // A pipe fails only when interrupted.
    too_large = too_large || output.size() + count > limits::value_bytes;
    if (too_large) write_to(stdout, std::exchange(output, {}));
    output.append(buffer.data(), count);
  }
  if (!too_large) return output;
  write_to(stdout, output);
  return std::nullopt;
}

std::string output_of(const std::vector<std::string>& command) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_errno("create", "a pipe");
  const Descriptor from_command(ends[0]);
  Supervisor supervisor;
  std::optional<std::string> output;
  int result = 0;
  {
    const std::jthread reader([&] { output = gather(ends[0]); });
    const Descriptor to_reader(ends[1]);
    result = shell_status(supervisor.run({.argv = command, .descriptors = {{1, ends[1]}}}));
  }
  // A command that was told to stop may exit 0 with half an answer.
  const std::optional<int> interruption = supervisor.interruption();
  if (output && result == 0 && !interruption) return std::move(*output);
  if (output) {
    write_to(stdout, *output);
  } else {
    say("runlock: warning: the output is over the limit of 512 MiB, and was not stored\n");
  }
  throw Unstored{result == 0 && interruption ? 128 + *interruption : result};
}

int cache_exec(const Arguments& arguments) {
  if (arguments.text("--payload") == "@-") {
    fail(ErrorCode::bad_input,
         "standard input is the command's; give the payload as JSON or @FILE");
  }
  const Measurement measurement = read_measurement(arguments);
  const std::optional<double> cost = read_cost(arguments);
  try {
    const Attempt answer = join_run(arguments).cache().get_or_compute(measurement, [&] {
      return Value{output_of(arguments.command), false, cost};
    });
    write_to(stdout, answer.value().bytes);
    if (!answer.warning().empty()) say("runlock: warning: {}\n", printable(answer.warning()));
    return status::success;
  } catch (const Unstored& unstored) {
    return unstored.status;
  }
}

}  // namespace

Command cache_exec_command() {
  return {"cache exec",
          "Serve a command's stored output, or run it and store that",
          "Output is stored only if the command exits 0, and callers in one run share one call.\n"
          "The command is not part of the key: put all that the answer depends on in the payload.",
          "runlock cache exec --step judge --model m --payload @request.json -- ./ask-provider "
          "request.json",
          measurement_options() + cost_option(),
          cache_exec,
          true};
}

}  // namespace runlock::cli
