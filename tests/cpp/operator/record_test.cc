// Runs each operator to check what its record declares.

#include <algorithm>
#include <numeric>
#include <set>
#include <sstream>

#include "api/builtin_operators.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "core/text.h"
#include "graph/infer.h"
#include "graph/passes.h"
#include "graph/properties.h"
#include "graph/quantize_graph_pass.h"
#include "operator/specimen.h"
#include "support/testing.h"

namespace octavo {
namespace {

/// Visits each case of each operator that has the member.
template <class Member>
void ForEachSpecimen(Member Operator::* member, const std::function<void(Specimen&)>& check) {
  for (const RecordCase& given : RecordCases()) {
    std::istringstream names(given.ops);
    for (std::string name; names >> name;) {
      const Operator& op = Operators().Get(name);
      if (!static_cast<bool>(op.*member)) continue;
      std::string trace = name;
      for (const auto& [key, text] : given.attributes) trace += Cat(' ', key, '=', text);
      SCOPED_TRACE(trace);
      EXPECT_NO_THROW(Specimen specimen(op, given); check(specimen));
    }
  }
}

/// A tensor that is cut into equal parts along an axis.
class Parts {
 public:
  Parts(const Tensor& tensor, int axis, int64_t count)
      : tensor_(tensor),
        axis_(axis),
        count_(count),
        outer_(Product(tensor.shape(), 0, axis)),
        run_(tensor.size_bytes() / outer_ / count) {}

  Tensor Get(int64_t part) const {
    Shape shape = tensor_.shape();
    shape[axis_] /= count_;
    Tensor result(tensor_.dtype(), shape);
    for (int64_t i = 0; i < outer_; ++i)
      std::copy_n(Run(tensor_, i * count_ + part), run_, Run(result, i));
    return result;
  }
  Tensor WithFirst(const Tensor& part) const {
    Tensor result = tensor_.Clone();
    for (int64_t i = 0; i < outer_; ++i) std::copy_n(Run(part, i), run_, Run(result, i * count_));
    return result;
  }

 private:
  char* Run(Tensor tensor, int64_t index) const {
    return static_cast<char*>(tensor.data()) + index * run_;
  }

  Tensor tensor_;
  int axis_;
  int64_t count_;
  int64_t outer_;
  size_t run_;
};

Tensor Doubled(const Tensor& tensor) {
  Tensor result = tensor.As(DType::kFloat32).Clone();
  for (float& x : result.values<float>()) x *= 2;
  return result.As(tensor.dtype());
}

void ExpectAlike(const Tensor& actual, const Tensor& expected, const char* what) {
  EXPECT_TRUE(NearRelative(actual.As(DType::kFloat32), expected.As(DType::kFloat32))) << what;
}

void CheckLink(Specimen& specimen, const AxisLink& link) {
  SCOPED_TRACE(Cat("axis ", link.axis, " of output ", link.output));
  const Tensor& output = specimen.outputs.at(link.output);
  int64_t count = output.shape().at(link.axis);
  for (int slot = 0; slot < std::ssize(link.input_axes); ++slot) {
    if (link.AxisOf(slot))
      count = std::gcd(count, specimen.inputs.at(slot).shape().at(*link.AxisOf(slot)));
  }
  if (count == 1) return;
  const Parts expected(output, link.axis, count);
  const auto edited = [&](const std::function<Tensor(int slot, const Parts&)>& edit) {
    std::vector<Tensor> inputs = specimen.inputs;
    for (int slot = 0; slot < std::ssize(inputs); ++slot) {
      if (link.AxisOf(slot))
        inputs[slot] = edit(slot, Parts(inputs[slot], *link.AxisOf(slot), count));
    }
    return inputs;
  };

  const auto copied =
      edited([&](int, const Parts& parts) { return parts.WithFirst(parts.Get(count - 1)); });
  ExpectAlike(specimen.Run(copied)[link.output], expected.WithFirst(expected.Get(count - 1)),
              "with the last part in place of the first");

  // An attribute may insist on the whole length.
  std::optional<Tensor> alone;
  try {
    alone =
        specimen.Run(edited([&](int, const Parts& parts) { return parts.Get(1); }))[link.output];
  } catch (const Error&) {
    alone.reset();
  }
  if (alone && alone->shape() == expected.Get(1).shape())
    ExpectAlike(*alone, expected.Get(1), "on one part");

  if (!link.passes_scale || !PassesScale(EpilogueOf(*specimen.node).steps)) return;
  const auto scaled = edited([&](int slot, const Parts& parts) {
    return parts.WithFirst(specimen.IsData(slot) ? Doubled(parts.Get(0)) : parts.Get(0));
  });
  ExpectAlike(specimen.Run(scaled)[link.output], expected.WithFirst(Doubled(expected.Get(0))),
              "with the first part doubled");
}

TEST(Record, EveryOperatorThatDeclaresSomethingHasACase) {
  std::set<std::string> tried;
  for (const RecordCase& given : RecordCases()) {
    std::istringstream names(given.ops);
    for (std::string name; names >> name;) tried.insert(Operators().Get(name).name);
  }
  for (const Operator* op : Operators().List()) {
    const bool has_ranges = std::ranges::count(op->inputs, SlotKind::kRange, &Slot::kind) > 0;
    if (op->axes || op->linear || op->scalar_function || op->movement || op->head ||
        op->decompose || op->epilogue || op->shape_rule != ShapeRule::kOwn || has_ranges) {
      EXPECT_TRUE(tried.contains(op->name)) << op->name << " needs a line in record_cases.cc";
    }
  }
}

TEST(Record, SlicesAlongALinkedAxisStayApart) {
  std::map<std::string, size_t> links;
  ForEachSpecimen(&Operator::axes, [&](Specimen& specimen) {
    const std::vector<AxisLink> declared = AxesOf(specimen.facts());
    links[specimen.node->op()->name] += declared.size();
    for (const AxisLink& link : declared) CheckLink(specimen, link);
  });
  for (const auto& [name, count] : links)
    EXPECT_GT(count, 0) << "no case of " << name << " has a link";
}

Shape IndexAt(int64_t flat, const Shape& shape) {
  Shape index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; flat /= shape[axis])
    index[axis] = flat % shape[axis];
  return index;
}

/// The tap of the kernel that joins a place in the data to one in the output, or -1.
int64_t TapBetween(const LinearForm& form, const Window& window, const Shape& in,
                   const Shape& out) {
  int64_t tap = 0;
  for (int axis = 0; axis < window.rank(); ++axis) {
    const auto [covered, step] =
        form.transposed ? std::pair(out[axis], in[axis]) : std::pair(in[axis], out[axis]);
    const int64_t offset = covered + window.pad_begin[axis] - step * window.stride[axis];
    if (offset < 0 || offset >= window.Extent(axis) || offset % window.dilation[axis] != 0)
      return -1;
    tap = tap * window.kernel[axis] + offset / window.dilation[axis];
  }
  return tap;
}

/// One output of a layer before its bias, from nothing but its form.
double SumAt(const LinearForm& form, const Tensor& data, const Tensor& filters, Shape place) {
  const int in_axis = NormalizeAxis(form.in_axis, data.rank());
  const int out_axis = NormalizeAxis(form.out_axis, Rank(place));
  const int64_t output = place[out_axis];
  const int64_t size = filters.size() / form.outputs;
  const float* filter = filters.values<float>().data() + output * size;
  place.erase(place.begin() + out_axis);
  const std::optional<Window> window =
      form.window ? std::optional(form.window(data.shape())) : std::nullopt;
  double sum = 0;
  for (int64_t i = 0; i < data.size(); ++i) {
    Shape from = IndexAt(i, data.shape());
    if (!window) {
      if (std::ranges::equal(place, std::span(from).first(in_axis)))
        sum += data.values<float>()[i] * filter[i % size];
      continue;
    }
    const int64_t inputs = filters.shape()[1];
    const int64_t channel = from[in_axis] - output / (form.outputs / form.view.groups) * inputs;
    from.erase(from.begin() + in_axis);
    const int64_t tap =
        TapBetween(form, *window, {from.begin() + 1, from.end()}, {place.begin() + 1, place.end()});
    if (from[0] == place[0] && channel >= 0 && channel < inputs && tap >= 0) {
      sum += data.values<float>()[i] * filter[channel * (size / inputs) + tap];
    }
  }
  return sum;
}

TEST(Record, ALinearFormGivesTheLayersResult) {
  ForEachSpecimen(&Operator::linear, [](Specimen& specimen) {
    const Node& node = *specimen.node;
    const std::optional<LinearForm> form = node.op()->linear(specimen.facts());
    if (!form) return;
    const Tensor data = specimen.RealInput(form->data);
    const Tensor filters = form->view.ToFilters(specimen.RealInput(form->weight));
    EXPECT_TRUE(SameBits(form->view.FromFilters(filters), specimen.RealInput(form->weight)));
    EXPECT_EQ(filters.rank(), form->window_rank + 2);
    const EpilogueForm epilogue = EpilogueOf(node);
    const auto entry = [&](int slot, int64_t i) {
      return slot < 0 ? 0 : specimen.RealInput(slot).values<float>()[i];
    };
    Tensor expected(DType::kFloat32, specimen.outputs[0].shape());
    for (int64_t i = 0; i < expected.size(); ++i) {
      const Shape place = IndexAt(i, expected.shape());
      const int64_t channel = place[NormalizeAxis(form->out_axis, expected.rank())];
      float y = static_cast<float>(SumAt(*form, data, filters, place)) + entry(form->bias, channel);
      for (const EpilogueStep& step : epilogue.steps) {
        y = ApplyStep(step, y,
                      step.kind == StepKind::kAdd ? entry(epilogue.addend, i)
                                                  : entry(epilogue.slope, channel));
      }
      expected.values<float>()[i] = y;
    }
    EXPECT_TRUE(Near(specimen.RealOutput(), expected, specimen.tolerance()));

    if (form->with_bias.empty()) return;
    Attributes attributes = form->with_bias;
    attributes.insert(node.attributes().begin(), node.attributes().end());
    NodeSpec spec = node.spec();
    spec.attributes = attributes;
    if (form->bias < 0)
      spec.inputs.insert(spec.inputs.begin() + form->weight + 1, MakeVariable("bias"));
    EXPECT_EQ(LinearFormOf(*MakeNode(spec))->bias, form->weight + 1);
  });
}

TEST(Record, AScalarFunctionAndItsStepGiveEachElement) {
  ForEachSpecimen(&Operator::scalar_function, [](Specimen& specimen) {
    const std::optional<ScalarForm> form = ScalarFormOf(*specimen.node);
    if (!form) return;
    const Tensor& data = specimen.inputs[0];
    const auto expect_gives = [&](const std::function<float(float, int64_t)>& function) {
      Tensor expected = data.Clone();
      for (int64_t i = 0; i < data.size(); ++i)
        expected.values<float>()[i] = function(data.values<float>()[i], i);
      EXPECT_TRUE(NearRelative(specimen.outputs[0], expected));
    };
    EXPECT_TRUE(form->function || form->step);
    if (form->function) expect_gives([&](float x, int64_t) { return form->function(x); });
    if (!form->step) return;
    expect_gives([&](float x, int64_t i) {
      const bool has_slopes = form->step->kind == StepKind::kPrelu;
      return ApplyStep(*form->step, x,
                       has_slopes ? Floats(specimen.inputs[1])[IndexAt(i, data.shape())[1]] : 0);
    });
  });
}

Tensor Sorted(std::vector<float> values) {
  std::ranges::sort(values);
  return Tensor({std::ssize(values)}, values);
}

TEST(Record, AMovementMakesUpNoValue) {
  ForEachSpecimen(&Operator::movement, [](Specimen& specimen) {
    const Movement movement = MovementOf(*specimen.node);
    std::vector<float> sources = Floats(specimen.RealInput(0));
    for (int slot = 1; movement == Movement::kConcat && slot < std::ssize(specimen.inputs);
         ++slot) {
      if (specimen.IsData(slot))
        std::ranges::copy(Floats(specimen.RealInput(slot)), std::back_inserter(sources));
    }
    if (movement == Movement::kIdentity || movement == Movement::kConvert) {
      EXPECT_TRUE(Near(specimen.RealOutput(), specimen.RealInput(0),
                       movement == Movement::kConvert ? specimen.tolerance() : 0));
    } else if (movement == Movement::kSelect) {
      for (int output = 0; output < std::ssize(specimen.outputs); ++output) {
        const auto is_source = [&](float x) { return std::ranges::count(sources, x) > 0; };
        EXPECT_TRUE(std::ranges::all_of(Floats(specimen.RealOutput(output)), is_source));
      }
    } else if (movement != Movement::kNone) {
      EXPECT_TRUE(
          Near(Sorted(Floats(specimen.RealOutput())), Sorted(sources), specimen.tolerance()));
    }
  });
}

TEST(Record, WhatTheQuantizePassRunsOnCodesMovesThem) {
  ForEachSpecimen(&Operator::quantize, [](Specimen& specimen) {
    const NodeFacts facts = specimen.facts();
    const RuleContext context(
        facts, [&](const Value& value) -> const ValueInfo& { return facts.input(NameOf(value)); });
    const QuantizeRule rule = specimen.node->op()->quantize(context);
    EXPECT_TRUE(!rule.reason.empty() || !rule.target.empty() || MovesCodes(*specimen.node));
  });
}

TEST(Record, AHeadIgnoresWhatItsClassesHaveInCommon) {
  ForEachSpecimen(&Operator::head, [](Specimen& specimen) {
    const std::optional<Head> head = HeadOf(*specimen.node);
    if (!head) return;
    for (const int slot : head->scored) ASSERT_TRUE(specimen.IsData(slot));
    if (!head->class_axis) return;
    std::vector<Tensor> inputs = specimen.inputs;
    Tensor& scores = inputs[head->scored[0]] = inputs[head->scored[0]].Clone();
    for (int64_t i = 0; i < scores.size(); ++i) {
      Shape place = IndexAt(i, scores.shape());
      if (head->class_axis == Head::kAllButFirst) {
        place.resize(1);
      } else {
        place[NormalizeAxis(*head->class_axis, scores.rank())] = 0;
      }
      scores.values<float>()[i] += static_cast<float>(std::reduce(place.begin(), place.end()));
    }
    ExpectAlike(specimen.Run(inputs)[0], specimen.outputs[0], "with each set of classes shifted");
  });
}

TEST(Record, ADecompositionGivesTheSameResultWithNoEpilogue) {
  ForEachSpecimen(&Operator::decompose, [](Specimen& specimen) {
    std::vector<Value> inputs;
    for (const Tensor& input : specimen.inputs)
      inputs.push_back(MakeConstant(Cat("input", inputs.size()), input));
    const std::vector<Value> plain =
        specimen.node->op()->decompose(*specimen.node, inputs, Operators());
    if (plain.empty()) {
      EXPECT_TRUE(EpilogueOf(*specimen.node).steps.empty());
      return;
    }
    ASSERT_EQ(plain.size(), specimen.outputs.size());
    const Graph graph(NameOutputs(plain));
    const GraphFacts facts = Infer(graph, {}, Evaluate::kAllConstants);
    for (const NodePtr& node : graph.nodes()) EXPECT_TRUE(EpilogueOf(*node).steps.empty());
    for (size_t i = 0; i < plain.size(); ++i)
      ExpectAlike(facts[plain[i]].constant.value(), specimen.outputs[i], "decomposed");
  });
}

TEST(Record, AnEpilogueIsItsTextWithASlotForEachOperand) {
  ForEachSpecimen(&Operator::epilogue, [](Specimen& specimen) {
    const EpilogueForm form = EpilogueOf(*specimen.node);
    Attributes attributes = specimen.node->attributes();
    EXPECT_EQ(FormatEpilogue(form.steps), attributes[EpilogueForm::kKey]);
    EXPECT_EQ(form.addend >= 0, HasStep(form.steps, StepKind::kAdd));
    EXPECT_EQ(form.slope >= 0, HasStep(form.steps, StepKind::kPrelu));
    for (const auto& [text, takes] :
         {std::pair("add", form.takes_addend), std::pair("prelu", form.takes_slope)}) {
      attributes[EpilogueForm::kKey] = text;
      const auto parse = [&] { SlotsOf(*specimen.node->op(), attributes); };
      EXPECT_EQ(static_cast<bool>(FailsWith(parse, {})), !takes) << text;
    }
  });
}

TEST(Record, AShapeRuleGivesTheOutputsShape) {
  ForEachSpecimen(&Operator::infer, [](Specimen& specimen) {
    const ShapeRule rule = specimen.node->op()->shape_rule;
    Shape shape = specimen.inputs[0].shape();
    for (int slot = 1; slot < std::ssize(specimen.inputs); ++slot) {
      if (!specimen.IsData(slot)) continue;
      if (rule == ShapeRule::kBroadcast) shape = Broadcast(shape, specimen.inputs[slot].shape());
      EXPECT_TRUE(rule != ShapeRule::kElementwise || specimen.inputs[slot].shape() == shape);
    }
    EXPECT_TRUE((rule == ShapeRule::kOwn && !KeepsShape(*specimen.node)) ||
                specimen.outputs[0].shape() == shape);
  });
}

TEST(Record, ARangeBelongsToAnInputAndGivesItItsScale) {
  ForEachSpecimen(&Operator::infer, [](Specimen& specimen) {
    const Node& node = *specimen.node;
    for (int slot = 0; slot < std::ssize(node.slots()); ++slot) {
      if (node.slots()[slot].kind != SlotKind::kRange) continue;
      const int low = RangeSlotOf(node, node.SlotIndex(node.slots()[slot].range_of));
      ASSERT_TRUE(slot == low || slot == low + 1);
      if (slot != low) continue;
      std::vector<Tensor> inputs = specimen.inputs;
      for (const int end : {low, low + 1}) inputs[end] = Doubled(inputs[end]);
      EXPECT_FALSE(std::ranges::equal(
          specimen.Run(inputs), specimen.outputs,
          [](const Tensor& a, const Tensor& b) { return static_cast<bool>(SameBits(a, b)); }));
    }
  });
}

}  // namespace
}  // namespace octavo
