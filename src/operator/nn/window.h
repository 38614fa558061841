#pragma once

#include "octavo/tensor.h"

namespace octavo {

/// A sliding window on known shapes, with every default and convention resolved. Each list has an
/// entry for each spatial axis.
struct Window {
  Shape input;
  Shape output;
  Shape kernel;
  Shape stride;
  /// 1 means none.
  Shape dilation;
  Shape pad_begin;
  /// The real padding. Under `full` the last window may hang over it.
  Shape pad_end;
};

}  // namespace octavo
