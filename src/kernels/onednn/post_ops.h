#pragma once

#include <functional>
#include <oneapi/dnnl/dnnl.hpp>

#include "kernels/epilogue.h"

namespace octavo {

struct Eltwise {
  dnnl::algorithm algorithm;
  float alpha = 0;
  float beta = 0;
};

/// For any step but kAdd, kPrelu and kScale.
Eltwise ToEltwise(const EpilogueStep& step);

/// The ids of the arguments that have a number for each channel.
struct ChannelArguments {
  /// 0 if no step reads one.
  int slope = 0;
  /// For the scale steps, in order.
  std::vector<int> factors;
};

/// Appends the steps to `post_ops`, the add through `append_add`, which chooses between a sum and a
/// binary post-op. `channels` is from SlopeDesc.
ChannelArguments AppendEpilogue(const Epilogue& epilogue, const dnnl::memory::desc& channels,
                                dnnl::post_ops& post_ops, const std::function<void()>& append_add);
/// What `ChannelArguments::factors` read, in the same order.
std::vector<std::vector<float>> ScaleFactors(const Epilogue& epilogue);
/// Describes such an argument, for a destination of this rank with the channels on axis 1.
dnnl::memory::desc SlopeDesc(int64_t channels, int rank);

}  // namespace octavo
