#include "octavo/session.h"

#include "api/builtin_operators.h"
#include "core/check.h"
#include "core/fork_guard.h"
#include "core/parallel.h"
#include "data/image/preprocess.h"
#include "passes/fusion.h"
#include "passes/pixel_input.h"
#include "runtime/executor.h"

namespace octavo {
namespace {

Graph Optimized(const Graph& graph, const std::optional<Preprocess>& pixels) {
  // Folded constants then do not depend on the thread count.
  const ThreadScope team(1);
  const ForkGuard guard;
  Graph fused = Fuse(Fold(graph, Operators()), Operators());
  if (!pixels) return fused;
  CheckPreprocess(*pixels);
  return TakePixels(fused, *pixels);
}

}  // namespace

Session::Session(const Model& model, const SessionOptions& options)
    : model_(model),
      takes_pixels_(options.pixels.has_value()),
      executor_(std::make_shared<Executor>(Optimized(model.graph(), options.pixels),
                                           ExecutorOptions{options})) {}

std::vector<Tensor> Session::Ordered(const TensorMap& inputs) const {
  for (const auto& [name, tensor] : inputs) {
    // Converting would silently ruin an image that has been preprocessed already.
    OCTAVO_REQUIRE(!takes_pixels_ || tensor.dtype() == DType::kUInt8,
                   "this session takes uint8 pixels, not ", tensor.dtype());
  }
  return executor_->OrderInputs(inputs);
}

std::vector<Tensor> Session::Run(const TensorMap& inputs) const {
  return executor_->Run(Ordered(inputs));
}

std::vector<Tensor> Session::Run(const Tensor& input) const { return Run(TensorMap{{"", input}}); }

void Session::RunInto(std::span<const Tensor> inputs, std::span<Tensor> outputs) const {
  if (executor_->TakesAsTheyAre(inputs)) return executor_->RunInto(inputs, outputs);
  TensorMap named;
  for (size_t i = 0; i < inputs.size(); ++i)
    named[executor_->graph().inputs()[i]->name()] = inputs[i];
  executor_->RunInto(Ordered(named), outputs);
}

TensorMap Session::RunNamed(const TensorMap& inputs) const {
  std::vector<Tensor> outputs = Run(inputs);
  TensorMap named;
  for (size_t i = 0; i < outputs.size(); ++i) {
    named.emplace(model_.graph().outputs()[i].name, std::move(outputs[i]));
  }
  return named;
}

void Session::WarmUp(const ShapeMap& input_shapes) const {
  // A real run also touches the arena's pages and starts the threads.
  TensorMap zeros;
  for (const auto& [name, shape] : input_shapes)
    zeros.emplace(name, Tensor(takes_pixels_ ? DType::kUInt8 : DType::kFloat32, shape));
  Run(zeros);
}

Profile Session::RunProfiled(const TensorMap& inputs, int repeats) const {
  return executor_->RunProfiled(Ordered(inputs), repeats);
}

int Session::threads() const { return executor_->threads(); }

}  // namespace octavo
