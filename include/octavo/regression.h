#pragma once

#include <string>
#include <vector>

#include "octavo/model.h"

// For tests of graphs and passes. A check returns an empty string if it holds, and otherwise says
// what is wrong, so `EXPECT_EQ(FirstDifference(actual, expected), "")` prints the cause.

namespace octavo {

struct GraphTextOptions {
  /// Attributes to leave out, such as the calibrated "min_calib_range" and "max_calib_range".
  std::vector<std::string> ignored;
};

/// A line for each node, such as `%1 = Convolution(%0, w0, w1) kernel=(3, 3) num_filter=8`. Inputs
/// go by name and weights by number. It does not depend on the names of nodes or weights, on how
/// an attribute is spelled, or on whether a default is given.
OCTAVO_API std::string GraphText(const Symbol& symbol, const GraphTextOptions& options = {});
OCTAVO_API std::string GraphText(const Model& model, const GraphTextOptions& options = {});

/// Names the first nodes whose lines differ. The values of weights are not compared.
OCTAVO_API std::string FirstDifference(const Symbol& actual, const Symbol& expected,
                                       const GraphTextOptions& options = {});
OCTAVO_API std::string FirstDifference(const Model& actual, const Model& expected,
                                       const GraphTextOptions& options = {});

/// Runs both models, and names the first output with another shape or with an SQNR below so many
/// decibels. NaNs and infinities must be equal.
OCTAVO_API std::string Disagreement(const Model& actual, const Model& expected,
                                    const TensorMap& inputs, double min_sqnr);

}  // namespace octavo
