#include "octavo/session.h"

#include "api/builtin_operators.h"
#include "core/parallel.h"
#include "operator/nn/fusion.h"
#include "runtime/executor.h"

namespace octavo {
namespace {

Graph Optimized(const Graph& graph) {
  // Folded constants then do not depend on the thread count.
  const ThreadScope team(1);
  return Fuse(Fold(graph, Operators()), Operators());
}

}  // namespace

Session::Session(const Model& model, const SessionOptions& options)
    : model_(model),
      executor_(std::make_shared<Executor>(Optimized(model.graph()), ExecutorOptions{options})) {}

std::vector<Tensor> Session::Run(const TensorMap& inputs) const {
  return executor_->Run(executor_->OrderInputs(inputs));
}

std::vector<Tensor> Session::Run(const Tensor& input) const { return Run(TensorMap{{"", input}}); }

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
    zeros.emplace(name, Tensor(DType::kFloat32, shape));
  Run(zeros);
}

Profile Session::RunProfiled(const TensorMap& inputs, int repeats) const {
  return executor_->RunProfiled(executor_->OrderInputs(inputs), repeats);
}

int Session::threads() const { return executor_->threads(); }

}  // namespace octavo
