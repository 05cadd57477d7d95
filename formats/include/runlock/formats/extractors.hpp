#pragma once

#include "runlock/core/extractor.hpp"

namespace runlock {

/// `json`, `yaml` and `toml`, each with an optional JSON pointer; `jsonl`; and `text`.
/// Their output never changes. The file of each one defines it, and tests/vectors pins it.
Extractors builtin_extractors();

}  // namespace runlock
