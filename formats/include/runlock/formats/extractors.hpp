#pragma once

#include "runlock/core/extractor.hpp"

namespace runlock {

/// `json`, `yaml` and `toml`, each with an optional JSON pointer; `jsonl`; and `text`.
/// docs/extractors.md defines their output, which never changes.
Extractors builtin_extractors();

}  // namespace runlock
