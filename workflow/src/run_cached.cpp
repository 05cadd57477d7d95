// A command's output as a cache entry.
#include <unistd.h>

#include <array>
#include <thread>

#include "runlock/internal/limits.hpp"
#include "runlock/internal/linux.hpp"
#include "runlock/internal/text.hpp"
#include "supervisor.hpp"

namespace runlock {
namespace {

using Write = std::function<void(std::string_view)>;

/// Thrown to leave get_or_compute() with nothing stored.
struct Unstored {
  int status;
};

/// Reads to the end. Output past the limit of a value goes straight to `write`, and gives nothing.
std::optional<std::string> gather(int descriptor, const Write& write) {
  std::string output;
  bool too_large = false;
  std::array<char, 65536> buffer{};
  for (ssize_t count = 0; (count = ::read(descriptor, buffer.data(), buffer.size())) != 0;) {
    if (count < 0) continue;  // A pipe fails only when interrupted.
    too_large = too_large || output.size() + count > limits::value_bytes;
    if (too_large) write(std::exchange(output, {}));
    output.append(buffer.data(), count);
  }
  if (!too_large) return output;
  write(output);
  return std::nullopt;
}

std::string output_of(const std::vector<std::string>& command, const Write& write,
                      const Notify& notify) {
  Pipe pipe;
  Supervisor supervisor(notify);
  std::optional<std::string> output;
  int result = 0;
  {
    const std::jthread reader([&] { output = gather(pipe.reader.get(), write); });
    const Descriptor to_reader = std::move(pipe.writer);
    result = shell_status(supervisor.run({.argv = command, .descriptors = {{1, to_reader.get()}}}));
  }
  // A command that was told to stop may exit 0 with half an answer.
  const std::optional<int> interruption = supervisor.interruption();
  if (output && result == 0 && !interruption) return std::move(*output);
  if (output) {
    write(*output);
  } else {
    notify.warn("the output is over the limit of 512 MiB, and was not stored");
  }
  throw Unstored{result == 0 && interruption ? 128 + *interruption : result};
}

}  // namespace

int run_cached(const Cache& cache, const Measurement& measurement, std::optional<double> cost,
               const std::vector<std::string>& command, const Write& write, const Notify& notify) {
  try {
    const Attempt answer = cache.get_or_compute(measurement, [&] {
      return Value{output_of(command, write, notify), false, cost};
    });
    write(answer.value().bytes);
    if (!answer.warning().empty()) notify.warn(printable(answer.warning()));
    return 0;
  } catch (const Unstored& unstored) {
    return unstored.status;
  }
}

}  // namespace runlock
