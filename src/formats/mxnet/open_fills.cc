#include "formats/mxnet/open_fills.h"

#include <algorithm>
#include <array>
#include <deque>

#include "core/check.h"
#include "graph/attributes.h"

namespace octavo {
namespace {

/// Each costs a walk over the graph.
constexpr int kMostOpenFills = 512;

constexpr auto kSameShapeOperators = std::to_array<std::string_view>(
    {"elemwise_add",   "elemwise_sub", "elemwise_mul", "elemwise_div", "_Plus",
     "_plus",          "_Minus",       "_minus",       "_Mul",         "_mul",
     "_Div",           "_div",         "_maximum",     "_minimum",     "add_n",
     "ElementWiseSum", "where",        "stack",        "Concat",       "concat"});
/// These keep the first axis of input 0.
constexpr auto kBatchKeepers = std::to_array<std::string_view>(
    {"FullyConnected", "Convolution", "Activation", "Dropout", "BlockGrad", "_copy", "zeros_like",
     "ones_like", "SliceChannel", "_mul_scalar", "_plus_scalar", "_rminus_scalar", "tanh",
     "sigmoid", "relu", "Cast"});

/// None unless the node is a fill.
Shape OpenAxes(const FileNode& node) {
  if (node.op != "_zeros" && node.op != "_ones" && node.op != "_full") return {};
  const Shape shape = WithContext(Cat("node ", Quote(node.name), " (", node.op, ")"),
                                  [&] { return AttributeOr(node.attributes, "shape", Shape()); });
  Shape axes;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 0 || shape[axis] == -1) axes.push_back(axis);
  }
  return axes;
}

struct SizeSource {
  FileEntry value;
  Shape axes;
};

class OpenFill {
 public:
  OpenFill(const FileGraph& graph, int id, Shape axes)
      : graph_(graph),
        id_(id),
        axes_(std::move(axes)),
        readers_(graph.nodes.size()),
        follows_(graph.nodes.size()) {
    for (int reader = 0; reader < std::ssize(graph.nodes); ++reader) {
      for (const FileEntry& input : graph.nodes[reader].inputs)
        readers_[input.node].push_back(reader);
    }
    for (std::vector<int> pending = {id}; !pending.empty();) {
      const int node = pending.back();
      pending.pop_back();
      if (follows_[node]) continue;
      follows_[node] = true;
      pending.insert(pending.end(), readers_[node].begin(), readers_[node].end());
    }
  }

  std::optional<SizeSource> FindSource() const {
    std::vector<bool> seen(graph_.nodes.size());
    for (std::deque<int> pending = {id_}; !pending.empty(); pending.pop_front()) {
      for (const int reader : readers_[pending.front()]) {
        const FileNode& node = graph_.nodes[reader];
        const bool keeps_batch = axes_ == Shape{0} && node.inputs[0].node == pending.front() &&
                                 std::ranges::count(kBatchKeepers, node.op) > 0;
        if (seen[reader] || !(keeps_batch || MustAgree(node) || node.op == "_foreach")) continue;
        seen[reader] = true;
        if (node.op == "_foreach") {
          // Its data is (steps, batch, ...).
          if (axes_ == Shape{0} && !follows_[node.inputs[0].node])
            return SizeSource{node.inputs[0], {1}};
          continue;
        }
        // The condition of `where` may have fewer axes.
        for (size_t slot = node.op == "where" ? 1 : 0; slot < node.inputs.size() && !keeps_batch;
             ++slot) {
          if (IsSized(node.inputs[slot].node)) return SizeSource{node.inputs[slot], axes_};
        }
        if (node.op != "stack") pending.push_back(reader);
      }
    }
    return std::nullopt;
  }

 private:
  /// Whether its batch comes neither from this fill nor from another that is still open.
  bool IsSized(int id) const {
    if (follows_[id]) return false;
    // The bound is for files with cycles, which are refused later.
    constexpr int kFurthest = 16;
    for (int i = 0; i < kFurthest && std::ranges::count(kBatchKeepers, graph_.nodes[id].op) > 0 &&
                    !graph_.nodes[id].inputs.empty();
         ++i) {
      id = graph_.nodes[id].inputs[0].node;
    }
    return OpenAxes(graph_.nodes[id]).empty();
  }

  bool MustAgree(const FileNode& node) const {
    const bool joins = node.op == "Concat" || node.op == "concat";
    return std::ranges::count(kSameShapeOperators, node.op) > 0 &&
           !(joins &&
             std::ranges::count(axes_, AttributeOr<int64_t>(node.attributes, "dim", 1)) > 0);
  }

  const FileGraph& graph_;
  int id_;
  Shape axes_;
  std::vector<std::vector<int>> readers_;
  /// Whether each node depends on the fill.
  std::vector<bool> follows_;
};

}  // namespace

void SizeOpenFills(FileGraph& graph) {
  int count = 0;
  for (int id = 0; id < std::ssize(graph.nodes); ++id) {
    const Shape axes = OpenAxes(graph.nodes[id]);
    if (axes.empty()) continue;
    OCTAVO_REQUIRE(++count <= kMostOpenFills, "the graph is past the limit of ", kMostOpenFills,
                   " constants of an open shape");
    const std::optional<SizeSource> source = OpenFill(graph, id, axes).FindSource();
    std::string& text = graph.nodes[id].attributes["shape"];
    auto shape = ParseAttribute<Shape>(text);
    for (const int64_t axis : axes) shape[axis] = 1;
    text = FormatAttribute(shape);
    if (!source) continue;
    FileNode fill = std::move(graph.nodes[id]);
    graph.nodes[id] = {.op = "broadcast_like",
                       .name = fill.name,
                       .attributes = {{"lhs_axes", FormatAttribute(axes)},
                                      {"rhs_axes", FormatAttribute(source->axes)}},
                       .inputs = {{static_cast<int>(graph.nodes.size())}, source->value}};
    fill.name += "_one";
    graph.nodes.push_back(std::move(fill));
  }
}

}  // namespace octavo
