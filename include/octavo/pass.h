#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "octavo/model.h"
#include "octavo/quantize.h"

// Walking, matching and rewriting graphs. Each function takes a Model, or a Symbol without weights.
// Neither is ever changed: a pass returns a new one.

namespace octavo::pass {

class WalkedGraph;

/// One value of a graph, with the node that gives it and what inference found. Cheap to copy.
class OCTAVO_API View {
 public:
  /// For the library's own use.
  View(std::shared_ptr<const WalkedGraph> graph, Value value);

  /// The node's.
  std::string name() const;
  /// The operator's registered name, or "" for a variable or a constant.
  std::string op() const;
  /// Every parameter, defaults too, in one spelling: "(3, 3)", "True", "0.5".
  Attributes attributes() const;
  /// One of those as a list of integers, or as a number, of which a bool is 0 or 1.
  Shape Ints(const std::string& attribute) const;
  double Number(const std::string& attribute) const;

  std::vector<View> inputs() const;
  /// By slot name, such as "weight". nullopt if the node has none.
  std::optional<View> input(const std::string& slot) const;
  /// All of the node's.
  std::vector<View> outputs() const;
  /// The first output of each node that reads this value.
  std::vector<View> readers() const;
  bool is_output() const;

  DType dtype() const;
  /// nullopt if even the rank is open.
  std::optional<Shape> shape() const;
  /// Of a weight, or of a small value that follows from constants and shapes. Do not change it.
  std::optional<Tensor> constant() const;

  /// To build a replacement on.
  Symbol symbol() const { return Symbol({value_}); }
  bool operator==(const View& other) const { return value_ == other.value_; }

 private:
  std::shared_ptr<const WalkedGraph> graph_;
  Value value_;
};

/// The first output of every node, variables and constants too, each after its inputs.
OCTAVO_API std::vector<View> Walk(const Model& model, const ShapeMap& input_shapes = {});
OCTAVO_API std::vector<View> Walk(const Symbol& symbol, const ShapeMap& input_shapes = {});

/// A tree of operators to look for. A node inside it must have no reader outside it.
struct Pattern {
  /// A registered name or alias. Empty matches any value.
  std::string op;
  /// For the node's first inputs.
  std::vector<Pattern> inputs;
  /// Names the value in a Match. Two patterns of one label must match one value.
  std::string label;
  /// A further condition.
  std::function<bool(const View&)> where;
  /// Two inputs may come in either order.
  bool commutes = false;
};

struct OCTAVO_API Match {
  /// What the whole pattern matched.
  View root;
  std::map<std::string, View> labelled;

  const View& operator[](const std::string& label) const;
};

OCTAVO_API std::vector<Match> Find(const Model& model, const Pattern& pattern,
                                   const ShapeMap& input_shapes = {});
OCTAVO_API std::vector<Match> Find(const Symbol& symbol, const Pattern& pattern,
                                   const ShapeMap& input_shapes = {});

/// A weight for a replacement. It shares the tensor's memory.
OCTAVO_API Symbol Constant(const std::string& name, const Tensor& value);

/// Builds what stands for a match's root from the symbols of values that come before it. An empty
/// Symbol leaves the match as it is.
using Replacement = std::function<Symbol(const Match&)>;

/// Replaces every match. The new node takes the root's value name and stands for the matched nodes
/// in exclusions and reports. Throws unless the result infers without conflict, each replaced value
/// keeps its type and shape, and the inputs and outputs are what they were. A Symbol may gain
/// variables.
OCTAVO_API Model Rewrite(const Model& model, const Pattern& pattern, const Replacement& replace,
                         const ShapeMap& input_shapes = {});
OCTAVO_API Symbol Rewrite(const Symbol& symbol, const Pattern& pattern, const Replacement& replace,
                          const ShapeMap& input_shapes = {});

// The built-in passes, which QuantizeModel runs in this order. Without weights, Fold leaves what
// needs their values, such as a batch norm after a convolution.

OCTAVO_API Model Fold(const Model& model);
OCTAVO_API Symbol Fold(const Symbol& symbol);
OCTAVO_API Model Fuse(const Model& model);
OCTAVO_API Symbol Fuse(const Symbol& symbol);

/// The quantize-graph pass alone, with no calibration. A value that `options.ranges` leaves out
/// gets its range in each run. Of the other options it reads the exclusions, `quantize_mode`,
/// `quantized_dtype` and `target`.
OCTAVO_API Model Quantize(const Model& model, const QuantizeOptions& options = {},
                          const ShapeMap& input_shapes = {});
/// The weights' shapes must follow from `input_shapes`. A layer's weight W becomes the variables
/// W_quantize, W_quantize_min and W_quantize_max.
OCTAVO_API Symbol Quantize(const Symbol& symbol, const QuantizeOptions& options,
                           const ShapeMap& input_shapes);

}  // namespace octavo::pass
