#pragma once

#include <array>
#include <optional>

#include "graph/infer.h"

namespace octavo {

/// The declared shapes of the inputs. Those that declare none get the least rank at which the
/// graph's attention works on sequences, or stay open if there is none.
InfoMap RankedInputs(const Graph& graph);

/// What a graph's values would be if each open batch axis of its inputs had one size, and each
/// other open axis another. All shape arithmetic is then constant, whatever its spelling. A node
/// that refuses those sizes gets what is known of it at any size.
GraphFacts ProbeShapes(const Graph& graph, int64_t batch, int64_t length);

/// Two of those at unlike sizes, so that what holds in both is no accident of one.
class ShapeProbes {
 public:
  explicit ShapeProbes(const Graph& graph)
      : probes_{ProbeShapes(graph, 2, 11), ProbeShapes(graph, 3, 13)} {}

  template <class Test>
  bool All(const Test& holds) const {
    return holds(probes_[0]) && holds(probes_[1]);
  }
  /// What `find` gives, if that is the same in both. Otherwise nullopt.
  template <class Find>
  auto Agreed(const Find& find) const {
    const auto found = find(probes_[0]);
    return found == find(probes_[1]) ? found : std::nullopt;
  }

  /// 0 if it is unknown.
  int RankOf(const Value& value) const;
  /// An axis that has one length at any size. A negative one counts from the end.
  std::optional<int64_t> FixedDim(const Value& value, int axis) const;
  /// The number in a float32 value of one element.
  std::optional<float> ScalarOf(const Value& value) const;
  bool SameShape(const Value& a, const Value& b) const;

 private:
  std::array<GraphFacts, 2> probes_;
};

}  // namespace octavo
