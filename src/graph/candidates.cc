#include "graph/candidates.h"

#include <algorithm>

#include "core/check.h"
#include "core/fork_guard.h"
#include "core/shape.h"
#include "graph/operator.h"

namespace octavo {

KernelCandidate ChooseCandidate(const PrepareContext& context, bool prefer_onednn) {
  const Operator& op = *context.node().op();
  std::vector<KernelCandidate> candidates =
      op.prepare ? op.prepare(context) : std::vector<KernelCandidate>{};
  OCTAVO_REQUIRE(!candidates.empty(), "no kernel can run it");
  auto chosen = prefer_onednn ? std::ranges::find_if(candidates, &KernelCandidate::uses_onednn)
                              : candidates.end();
  if (chosen == candidates.end()) chosen = candidates.begin();
  chosen->input_layouts.resize(context.num_inputs(), Layout::kPlain);
  chosen->output_layouts.resize(context.num_outputs(), Layout::kPlain);
  return std::move(*chosen);
}

bool NeedsComputing(const ValueInfo& output) {
  return !output.constant && NumElements(*output.shape) > 0;
}

Tensor AllocateWithSlack(DType dtype, const Shape& shape) {
  const auto bytes = static_cast<int64_t>(NumElements(shape) * SizeOf(dtype) + kBufferSlack);
  const auto storage = std::make_shared<Tensor>(DType::kUInt64, Shape{CeilDiv(bytes, 8)});
  return Tensor::View(dtype, shape, storage->data(), storage);
}

Tensor InLayout(const Tensor& plain, Layout layout) {
  if (layout == Layout::kPlain) return plain;
  Tensor moved = AllocateWithSlack(plain.dtype(), plain.shape());
  ChangeLayout(plain.data(), Layout::kPlain, moved.data(), plain.shape(), SizeOf(plain.dtype()));
  return moved;
}

std::vector<Tensor> RunOnConstants(const NodeFacts& facts) {
  std::vector<Tensor> outputs;
  std::vector<void*> output_pointers;
  bool has_work = false;
  for (int i = 0; i < facts.num_outputs(); ++i) {
    outputs.push_back(Tensor(facts.output_dtype(i), facts.output_shape(i)));
    output_pointers.push_back(outputs.back().data());
    has_work |= NeedsComputing(facts.output(i));
  }
  std::vector<Layout> layouts(outputs.size(), Layout::kPlain);
  if (has_work) {
    const ForkGuard guard;
    WeightCache weights;
    const PrepareContext context(facts, std::vector(facts.num_inputs(), Layout::kPlain), weights);
    const KernelCandidate candidate = ChooseCandidate(context, /*prefer_onednn=*/false);
    layouts = candidate.output_layouts;
    std::vector<Tensor> inputs;
    std::vector<const void*> input_pointers;
    for (int i = 0; i < facts.num_inputs(); ++i) {
      const Tensor* input = facts.constant(i);
      inputs.push_back(input == nullptr ? Tensor() : InLayout(*input, candidate.input_layouts[i]));
      input_pointers.push_back(inputs.back().data());
    }
    if (candidate.is_view) {
      outputs[0] = inputs[0].Reshaped(facts.output_shape());
    } else {
      const std::unique_ptr<Kernel> kernel = candidate.build({});
      const std::unique_ptr<KernelState> state = kernel->NewState();
      Tensor scratch =
          AllocateWithSlack(DType::kUInt8, {static_cast<int64_t>(kernel->scratch_bytes())});
      kernel->Run(
          {input_pointers, output_pointers, static_cast<std::byte*>(scratch.data()), state.get()});
    }
  }
  for (int i = 0; i < facts.num_outputs(); ++i) {
    Tensor& output = outputs[i];
    if (facts.output(i).constant) {
      output = *facts.output(i).constant;
    } else if (layouts[i] != Layout::kPlain) {
      Tensor plain = Tensor::Uninitialized(output.dtype(), output.shape());
      ChangeLayout(output.data(), layouts[i], plain.data(), output.shape(), SizeOf(output.dtype()));
      output = plain;
    }
  }
  return outputs;
}

}  // namespace octavo
