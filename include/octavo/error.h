#pragma once

#include <stdexcept>

#include "octavo/export.h"

namespace octavo {

/// Every mistake in a model, file or argument. The message is one line that names the file, the
/// node and what was expected.
class OCTAVO_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace octavo
