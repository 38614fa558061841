#pragma once

#include <list>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "graph/control_flow.h"
#include "runtime/schedule.h"

namespace octavo {

/// A value between the tasks of a dynamic run.
struct HeldValue : Datum {
  Layout layout = Layout::kPlain;
  /// Whether kBufferSlack bytes follow it.
  bool has_slack = false;
  /// It is the same in every run, so kernels may be prepared for it.
  bool is_constant = false;
  std::optional<QuantParams> explicit_params;

  /// Converts it if it lies otherwise. A sequence is an error.
  Tensor In(Layout wanted) const;
};

/// Runs one node at whatever shapes its inputs have, and keeps its kernels for the last few. It
/// serves one call at a time.
class EagerNode {
 public:
  EagerNode(NodePtr node, const ScheduleOptions& options, WeightCache& weights);
  ~EagerNode();
  EagerNode(const EagerNode&) = delete;
  EagerNode& operator=(const EagerNode&) = delete;

  /// A label's input is null. Constant outputs are left as they are.
  void Run(std::span<const HeldValue* const> inputs, std::span<HeldValue> outputs);
  /// As it last ran.
  LayerProfile Description() const;

 private:
  struct Prepared;

  void Evaluate(std::span<const HeldValue* const> inputs, std::span<HeldValue> outputs) const;
  Prepared& Find(std::span<const HeldValue* const> inputs);
  void InferFor(std::span<const HeldValue* const> inputs, Prepared& prepared);
  void RunKernel(Prepared& prepared, std::span<const HeldValue* const> inputs,
                 std::span<HeldValue> outputs) const;

  NodePtr node_;
  bool prefer_onednn_;
  WeightCache& weights_;
  /// From this slot on, the contents of short lists decide the output's shape.
  size_t first_list_;
  /// The most recently used first.
  std::list<Prepared> prepared_;
};

}  // namespace octavo
