#include <algorithm>
#include <atomic>
#include <bit>
#include <memory>
#include <random>

#include "core/hash.h"
#include "graph/registry.h"
#include "operator/onnx/families.h"
#include "operator/parameters.h"
#include "operator/tensor/dims.h"
#include "operator/tensor/strided.h"

namespace octavo {
namespace {

struct RandomParams {
  enum class Distribution : uint8_t { kUniform, kNormal };

  Distribution distribution = Distribution::kUniform;
  std::optional<float> seed;

  void Declare(Fields& fields) {
    fields.Choice("distribution", distribution, {"uniform", "normal"},
                  "From 0 up to 1, or with mean 0 and variance 1.");
    fields.Optional("seed", seed, "Gives every new session the same series of draws.");
  }
};

void InferRandom(InferContext& context) {
  RequireRank(context.shape("shape"), 1);
  const int64_t rank = context.shape("shape")[0];
  if (rank == kUnknownDim) return;
  RequireBetween("the rank", rank, 0, kMaxRank);
  Shape shape(rank, kUnknownDim);
  if (const Tensor* listed = context.constant(1)) {
    std::ranges::copy(listed->values<int64_t>(), shape.begin());
    for (const int64_t size : shape) RequireBetween("a size", size, 0);
  }
  context.SetShape(0, std::move(shape));
}

/// The sessions of one process agree, so that a model and its INT8 form can be compared.
uint64_t SeedOf(const Node& node) {
  static const uint64_t kOfProcess = std::random_device()();
  const std::optional<float> seed = node.params<RandomParams>().seed;
  return seed ? std::bit_cast<uint32_t>(*seed) : HashText(node.name(), kOfProcess);
}

std::vector<KernelCandidate> PrepareRandom(const PrepareContext& context) {
  const auto run = [distribution = context.params<RandomParams>().distribution,
                    seed = SeedOf(context.node()), count = NumElements(context.output_shape()),
                    runs = std::make_shared<std::atomic<uint64_t>>()](const KernelArgs& args) {
    const uint64_t number = runs->fetch_add(1);
    std::mt19937_64 generator(HashBytes(&number, sizeof(number), seed));
    std::normal_distribution<float> normal;
    std::generate_n(args.out<float>(), count, [&] {
      // 24 bits fit a float, so that none is rounded up to 1.
      return distribution == RandomParams::Distribution::kNormal
                 ? normal(generator)
                 : static_cast<float>(generator() >> 40) * 0x1p-24F;
    });
  };
  KernelCandidate candidate = FunctionCandidate("plain:random", run);
  LeaveInputsAsTheyLie(candidate, context);
  return {candidate};
}

}  // namespace

void RegisterRandomOperator(Registry& registry) {
  registry.Add({.name = "onnx_Random",
                .doc = "Random numbers in the listed shape. They are drawn anew whenever `trigger` "
                       "is computed, whose contents do not matter.",
                .parameters = ParametersOf<RandomParams>(),
                .inputs = {{"trigger"}, {"shape"}},
                .infer_type =
                    [](InferContext& context) {
                      context.ExpectType(1, DType::kInt64);
                      context.SetType(0, DType::kFloat32);
                    },
                .infer = InferRandom,
                .prepare = PrepareRandom});
}

}  // namespace octavo
