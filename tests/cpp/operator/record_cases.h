#pragma once

#include <optional>
#include <string>
#include <vector>

#include "octavo/symbol.h"

namespace octavo {

/// A shape stands for random data that is not known before the run, and a tensor for a constant.
struct CaseInput {
  CaseInput(std::initializer_list<int64_t> dims) : shape(dims) {}
  // NOLINTNEXTLINE(google-explicit-constructor)
  CaseInput(const Tensor& value) : shape(value.shape()), constant(value) {}

  Shape shape;
  std::optional<Tensor> constant;
};

/// A node on which to try what its operator declares.
struct RecordCase {
  /// One operator, or several with spaces between them.
  std::string ops;
  /// The first inputs. Weights and ranges that are left out are made up.
  std::vector<CaseInput> inputs;
  Attributes attributes;
};

std::vector<RecordCase> RecordCases();

}  // namespace octavo
