#pragma once

#include "operator/nn/pooling.h"

namespace octavo {

struct PoolIndicesParams {
  PoolingParams pooling;
  bool column_major = false;

  void Declare(Fields& fields);
  void Check() const;
};

}  // namespace octavo
