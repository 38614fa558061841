#include "calibration/input_shapes.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "core/check.h"
#include "core/shape.h"
#include "graph/axis_roles.h"
#include "graph/infer.h"

namespace octavo {
namespace {

/// What inference makes of some input shapes.
struct Trial {
  /// Empty if the model takes them.
  std::string failure;
  std::vector<Shape> outputs;

  bool fits() const { return failure.empty(); }
};

/// A way in which data is often laid out wrongly.
struct Mistake {
  std::string description;
  Shape corrected;
};

std::optional<Shape> RotateChannels(Shape shape, int first, bool to_front) {
  if (Rank(shape) < first + 2) return std::nullopt;
  std::rotate(shape.begin() + first, to_front ? shape.end() - 1 : shape.begin() + first + 1,
              shape.end());
  return shape;
}

Shape WithAxis(Shape shape, int axis) {
  shape.push_back(1);
  std::rotate(shape.begin() + axis, shape.end() - 1, shape.end());
  return shape;
}

std::vector<Mistake> LikelyMistakes(const Shape& shape) {
  std::vector<Mistake> mistakes = {{"seems to lack the batch axis", WithAxis(shape, 0)}};
  if (const auto corrected = RotateChannels(shape, 1, /*to_front=*/true)) {
    mistakes.push_back({"looks like NHWC data for a model that takes NCHW", *corrected});
    mistakes.push_back({"looks like NCHW data for a model that takes NHWC",
                        *RotateChannels(shape, 1, /*to_front=*/false)});
    mistakes.push_back({"looks like one HWC image with no batch axis, for a model that takes NCHW",
                        WithAxis(*RotateChannels(shape, 0, /*to_front=*/true), 0)});
  }
  mistakes.push_back({"seems to lack the channel axis", WithAxis(shape, 1)});
  if (Rank(shape) > 2 && shape[1] == 1) {
    Shape corrected = shape;
    corrected.erase(corrected.begin() + 1);
    mistakes.push_back({"seems to have its batch axis twice", corrected});
  }
  return mistakes;
}

bool MatchesDeclaration(const Node& input, Shape shape) {
  const std::optional<Shape> declared = DeclaredInfo(input).shape;
  shape[0] = kUnknownDim;
  return !declared || Unify(*declared, shape).has_value();
}

class BatchShapes {
 public:
  BatchShapes(const Graph& graph, std::vector<Shape> shapes, const std::vector<bool>& batched)
      : graph_(graph), shapes_(std::move(shapes)), batched_(batched) {
    lead_ = std::ranges::find(batched, true) - batched.begin();
    OCTAVO_REQUIRE(lead_ < batched.size(), "no input of the model has a batch axis");
  }

  int64_t rows() const { return shapes_[lead_][0]; }
  /// The batch size that the model is most likely to insist on.
  int64_t FixedRows() const {
    const int64_t declared = DeclaredRows(*graph_.inputs()[lead_]);
    return declared > 0 ? declared : rows();
  }

  Trial TryRows(int64_t rows) const {
    ShapeMap named;
    for (size_t i = 0; i < shapes_.size(); ++i) {
      Shape& shape = named[graph_.inputs()[i]->name()] = shapes_[i];
      if (batched_[i]) shape[0] = rows;
    }
    Trial trial;
    try {
      const GraphFacts facts = Infer(graph_, WithShapes(named));
      for (const GraphOutput& output : graph_.outputs()) {
        trial.outputs.push_back(facts[output.value].shape.value_or(Shape()));
      }
    } catch (const Error& error) {
      trial.failure = error.what();
    }
    return trial;
  }

  /// Throws if correcting a common mistake makes an input fit. Where the model runs as it is, only
  /// a reordering of axes that matches the input's declared shape counts.
  void RefuseMistakes(bool runs) const {
    for (size_t i = 0; i < shapes_.size(); ++i) {
      const Node& input = *graph_.inputs()[i];
      if (!batched_[i] || (runs && MatchesDeclaration(input, shapes_[i]))) continue;
      for (const Mistake& mistake : LikelyMistakes(shapes_[i])) {
        if (runs && (Rank(mistake.corrected) != Rank(shapes_[i]) ||
                     !MatchesDeclaration(input, mistake.corrected))) {
          continue;
        }
        BatchShapes corrected = *this;
        corrected.shapes_[i] = mistake.corrected;
        OCTAVO_REQUIRE(!corrected.TryRows(corrected.FixedRows()).fits(), "the input ",
                       Quote(input.name()), " has the shape ", shapes_[i], " and ",
                       mistake.description, "; ", mistake.corrected, " would fit");
      }
    }
  }

  std::string Describe() const {
    std::vector<std::string> inputs;
    for (size_t i = 0; i < shapes_.size(); ++i) {
      inputs.push_back(Cat(Quote(graph_.inputs()[i]->name()), " of shape ", shapes_[i]));
    }
    return Join(inputs);
  }

 private:
  const Graph& graph_;
  std::vector<Shape> shapes_;
  const std::vector<bool>& batched_;
  size_t lead_;
};

}  // namespace

SampleSize FindSampleSize(const Graph& graph, const std::vector<Shape>& shapes,
                          const std::vector<bool>& batched) {
  const BatchShapes batch(graph, shapes, batched);
  const int64_t fixed_rows = batch.FixedRows();
  const Trial alone = batch.TryRows(1);
  const Trial together = fixed_rows == 1 ? alone : batch.TryRows(fixed_rows);
  batch.RefuseMistakes(alone.fits() || together.fits());
  OCTAVO_REQUIRE(alone.fits() || together.fits(), "the model cannot take ", batch.Describe(), ": ",
                 alone.failure);

  // A reshape to (4, -1) takes one sample too, but spreads it over four rows.
  const auto spread = [&](const Shape& one, const Shape& many) {
    return Rank(one) > 1 && Rank(many) > 1 && one[0] == fixed_rows && many[0] == fixed_rows &&
           one != many;
  };
  if (!together.fits()) return {};
  if (alone.fits() && !spread(alone.outputs[0], together.outputs[0])) return {};
  if (Rank(together.outputs[0]) > 0 && together.outputs[0][0] == fixed_rows) {
    return {.copies = fixed_rows};
  }
  OCTAVO_REQUIRE(batch.rows() % fixed_rows == 0, "the model takes ", fixed_rows,
                 " rows at a time, which does not divide ", batch.Describe());
  return {.rows = fixed_rows};
}

std::map<std::string, int> FindUnusualSampleAxes(const Graph& graph, const ShapeMap& batch) {
  const auto key_of = [&](const std::string& input) { return batch.contains("") ? "" : input; };
  ShapeMap shapes;
  for (const NodePtr& input : graph.inputs()) {
    if (!batch.contains(key_of(input->name()))) return {};
    shapes[input->name()] = batch.at(key_of(input->name()));
  }
  try {
    std::map<std::string, int> axes;
    std::set<int64_t> counts;
    bool is_unusual = false;
    bool may_be_one_sample = true;
    for (const auto& [name, axis] : SampleAxesOfInputs(graph, shapes)) {
      Shape& shape = shapes[name];
      is_unusual |= axis > 0;
      // A first axis of length 1 may be that of the samples, and have been lost in a reshape.
      may_be_one_sample &= axis > 0 && shape[0] == 1;
      axes[key_of(name)] = axis;
      counts.insert(std::exchange(shape[axis], 1));
    }
    if (!is_unusual || may_be_one_sample || counts.size() > 1) return {};
    Infer(graph, WithShapes(shapes));  // The model may insist on its batch size.
    return axes;
  } catch (const Error&) {
    return {};  // FindSampleSize says what is wrong.
  }
}

int64_t DeclaredRows(const Node& input) {
  const std::optional<Shape> declared = DeclaredInfo(input).shape;
  return declared && !declared->empty() ? declared->front() : kUnknownDim;
}

}  // namespace octavo
