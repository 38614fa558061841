#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/layout.h"
#include "graph/graph.h"
#include "octavo/session.h"

namespace octavo {

/// A value as it lies in working memory, valid only during the call that shows it.
struct LiveValue {
  const Value& value;
  DType dtype;
  /// Logical, whatever the layout.
  const Shape& shape;
  Layout layout;
  const void* data;
};

using ValueObserver = std::function<void(const LiveValue&)>;

struct ExecutorOptions : SessionOptions {
  /// Keeps every value whole and dense while it is shown to an observer.
  bool observable = false;
};

/// Runs a graph as it is, with no folding or fusion, at any input shapes. It keeps a bounded cache
/// of Programs that share packed weights. Safe to call from many threads.
class Executor {
 public:
  Executor(const Graph& graph, const ExecutorOptions& options);
  ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  const Graph& graph() const;
  int threads() const;

  /// Puts named inputs in the graph's order and types. "" names a graph's only input.
  std::vector<Tensor> OrderInputs(const TensorMap& inputs) const;
  /// Takes inputs in that order. The observer sees each of them, then each computed value in turn.
  std::vector<Tensor> Run(std::span<const Tensor> inputs,
                          const ValueObserver& observer = nullptr) const;
  /// Whether inputs in that order have the right types. Throws if their number is wrong.
  bool TakesAsTheyAre(std::span<const Tensor> inputs) const;
  void RunInto(std::span<const Tensor> inputs, std::span<Tensor> outputs) const;
  Profile RunProfiled(std::span<const Tensor> inputs, int repeats) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace octavo
