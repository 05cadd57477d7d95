#pragma once

#include "runlock/core/extractor.hpp"

// Locks hold digests of these functions' output, so not one byte of it may ever change.
namespace runlock {

/// The output for a file whose meaning readers disagree on: any change to it drifts.
std::string by_bytes(const ExtractorInput& input);

std::string extract_yaml(const ExtractorInput& input);
/// toml++ bounds nested values but not dotted keys, and recurses once for each dot.
void refuse_long_dotted_keys(const ExtractorInput& input);
std::string extract_toml(const ExtractorInput& input);

}  // namespace runlock
