#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "octavo/tensor.h"

namespace octavo::cli {

// Each throws an Error that says what was expected.

/// "1,2.5,3", in brackets or not.
std::vector<float> ParseNumbers(const std::string& text);
/// "3,224,224" or "3x224x224".
Shape ParseShape(const std::string& text);
/// The same, where N leaves a size open.
Shape ParseOpenShape(const std::string& text);
/// "NAME=VALUE", or "VALUE" with the name "".
std::pair<std::string, std::string> SplitName(const std::string& text);
double ParseNumber(const std::string& text);
int64_t ParseCount(const std::string& text, int64_t least, int64_t most = INT32_MAX);
/// "0.99" or "99%".
double ParseShare(const std::string& text);

}  // namespace octavo::cli
