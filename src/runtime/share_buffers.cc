#include "runtime/share_buffers.h"

#include <algorithm>

#include "core/shape.h"
#include "graph/candidates.h"

namespace octavo {
namespace {

bool CanJoin(const Schedule& schedule, const Step& concat) {
  const PrepareContext& context = *concat.context;
  for (int i = 1; i < context.num_outputs(); ++i) {
    if (NeedsComputing(context.output(i))) return false;
  }
  for (int slot = 0; slot < concat.candidate.joined_inputs; ++slot) {
    const Buffer& part = schedule.buffers[concat.inputs[slot]];
    if (part.writer < 0 || part.readers.size() != 1) return false;
    const Step& writer = schedule.steps[part.writer];
    // A view in between may have given the bytes another shape.
    if (!writer.candidate.writes_strided || writer.outputs[0] != concat.inputs[slot] ||
        writer.context->output_shape() != context.shape(slot)) {
      return false;
    }
  }
  return true;
}

void Join(Schedule& schedule, Step& concat) {
  const PrepareContext& context = *concat.context;
  size_t offset = 0;
  for (int slot = 0; slot < concat.candidate.joined_inputs; ++slot) {
    Buffer& part = schedule.buffers[concat.inputs[slot]];
    part.host = concat.outputs[0];
    part.offset = offset;
    schedule.steps[part.writer].placement.pixel_stride = context.output_shape()[1];
    offset += context.shape(slot)[1] * SizeOf(context.output_dtype());
  }
  concat.candidate.build = nullptr;
  concat.description.kernel = "written in place";
  concat.description.bytes = 0;
}

void OverwriteInput(Schedule& schedule, int index) {
  const Step& step = schedule.steps[index];
  const int input_id = step.inputs[step.candidate.in_place_input];
  const Buffer& input = schedule.buffers[input_id];
  Buffer& output = schedule.buffers[step.outputs[0]];
  if (input.in_arena() && output.host == kNoBuffer && input.bytes == output.bytes &&
      input.readers.back() == index && std::ranges::count(step.inputs, input_id) == 1) {
    output.host = input_id;
  }
}

}  // namespace

void ShareBuffers(Schedule& schedule) {
  for (Step& step : schedule.steps) {
    if (step.candidate.build && step.candidate.joined_inputs > 0 && CanJoin(schedule, step)) {
      Join(schedule, step);
    }
  }
  for (int index = 0; index < std::ssize(schedule.steps); ++index) {
    const KernelCandidate& candidate = schedule.steps[index].candidate;
    if (candidate.build && candidate.in_place_input >= 0) OverwriteInput(schedule, index);
  }
}

}  // namespace octavo
