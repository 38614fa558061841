// NumPy mode: sums, statistics and norms along axes.

#include <cmath>

#include "core/dtype.h"
#include "core/limits.h"
#include "core/shape.h"
#include "formats/mxnet/formulas/file_call.h"
#include "operator/tensor/dims.h"

namespace octavo::mxnet_io {
namespace {

/// The node's `axis` and `keepdims`. None means all axes, and () none.
class Reducer {
 public:
  explicit Reducer(FileCall& call)
      : axes_(call.Find<Shape>("axis")), keep_(call.Get("keepdims", false)) {
    OCTAVO_REQUIRE(!call.Find<double>("initial"), "initial is not supported");
  }

  Term operator()(const std::string& op, const Term& x) const { return Over(op, x, keep_); }
  Term Over(const std::string& op, const Term& x, bool keep) const {
    return axes_ && axes_->empty() ? x : x.Reduce(op, axes_.value_or(Shape()), keep);
  }
  /// How many elements go into each result.
  Term Count(const Term& x) const {
    if (axes_ && axes_->empty()) return x.Number(1);
    const Term lengths = x.Dimensions().Cast(DType::kFloat32);
    return (axes_ ? lengths.Take(0, x.List(*axes_)) : lengths).Reduce("prod", {});
  }

 private:
  std::optional<Shape> axes_;
  bool keep_;
};

Term InAskedType(FileCall& call, const Term& x) {
  return call.As(x, call.Find<DType>("dtype").value_or(call.TypeOf(x)));
}

FileFormula Accumulation(const std::string& op) {
  return [op](FileCall& call) {
    const Term x = InAskedType(call, call.In());
    return Terms{Reducer(call)(op, call.TypeOf(x) == DType::kBool ? x.Cast(DType::kInt64) : x)};
  };
}

Term Variance(FileCall& call) {
  const Reducer reduce(call);
  const Term x = call.AsFloat(call.In());
  const Term squares = (x - reduce.Over("mean", x, true)).Apply("square");
  const auto ddof = static_cast<double>(call.Get<int64_t>("ddof", 0));
  return ddof == 0 ? reduce("mean", squares) : reduce("sum", squares) / (reduce.Count(x) - ddof);
}

Terms Average(FileCall& call) {
  const Reducer reduce(call);
  const Term x = call.AsFloat(call.In());
  const bool with_total = call.Get("returned", false);
  if (!call.Get("weighted", true)) {
    const Term mean = reduce("mean", x);
    return with_total ? Terms{mean, mean.Apply("ones_like") * reduce.Count(x)} : Terms{mean};
  }
  Term weights = call.AsFloat(call.In(1));
  if (const std::optional<Shape> axes = call.Find<Shape>("axis"); axes && axes->size() == 1) {
    // A vector runs along that axis, and weights of the data's own shape keep it.
    const Term lengths = x.Dimensions();
    const Term axis = lengths.Indices(0).Is("equal", lengths.Indices(0).Take(0, x.List(*axes)));
    const Term is_whole = weights.Apply("size_array").Is("equal", x.Apply("size_array"));
    weights = weights.ReshapeTo((axis + is_whole).Where(lengths, x.List({1})));
  }
  const Term total = reduce("sum", weights + x.Apply("zeros_like"));
  const Term mean = reduce("sum", x * weights) / total;
  return with_total ? Terms{mean, total} : Terms{mean};
}

/// `flag` is -2 or 1 for the root of the sum of squares, and -1 for an order. The others need
/// singular values.
Terms Norm(FileCall& call) {
  constexpr const char* kRefusal = "only norms of vectors and Frobenius' norm are supported";
  const Reducer reduce(call);
  const auto flag = call.Get<int64_t>("flag", -1);
  const auto order = call.Get<double>("ord", 2);
  const std::optional<Shape> axes = call.Find<Shape>("axis");
  OCTAVO_REQUIRE(flag == -2 || flag == 1 || (flag == -1 && (!axes || axes->size() == 1)), kRefusal);
  const Term x =
      call.AsFloat(flag == -1 && !axes ? call.WithRank(call.In(), 1, 1, kRefusal) : call.In());
  if (flag != -1 || order == 2) return {reduce("sum", x.Apply("square")).Apply("sqrt")};
  const Term size = x.Apply("abs");
  if (std::isinf(order)) return {reduce(order > 0 ? "max" : "min", size)};
  if (order == 0) return {reduce("sum", x.Is("not_equal", 0))};
  return {reduce("sum", size.WithScalar("_power_scalar", order))
              .WithScalar("_power_scalar", 1 / order)};
}

Terms Differences(FileCall& call) {
  const auto axis = call.Get<int64_t>("axis", -1);
  const auto times = call.Get<int64_t>("n", 1);
  constexpr int64_t kHighestOrder = 64;
  RequireBetween("n", times, 0, kHighestOrder);
  Term x = call.In();
  for (int64_t i = 0; i < times; ++i) x = x.Slice(axis, 1) - x.Slice(axis, 0, -1);
  return {x};
}

}  // namespace

void AddReductionFormulas(FileFormulas& formulas) {
  formulas["_np_sum"] = Accumulation("sum");
  formulas["_np_prod"] = Accumulation("prod");
  for (const std::string op : {"max", "min"}) {
    formulas["_np_" + op] = [op](FileCall& call) { return Terms{Reducer(call)(op, call.In())}; };
    formulas[op == "max" ? "_np_any" : "_np_all"] = [op](FileCall& call) {
      return Terms{Reducer(call)(op, call.AsFloat(call.In()).Is("not_equal", 0))
                       .Is("greater", 0)
                       .Cast(DType::kBool)};
    };
    formulas["_npi_arg" + op] = [op](FileCall& call) {
      Attributes attributes = call.AllAttributes();
      attributes.insert({{"allow_scalar", "True"}, {"dtype", "int64"}});
      return Terms{call.In().Apply("arg" + op, {}, attributes)};
    };
  }
  formulas["_npi_mean"] = [](FileCall& call) {
    return Terms{InAskedType(call, Reducer(call)("mean", call.AsFloat(call.In())))};
  };
  formulas["_npi_var"] = [](FileCall& call) { return Terms{InAskedType(call, Variance(call))}; };
  formulas["_npi_std"] = [](FileCall& call) {
    return Terms{InAskedType(call, Variance(call).Apply("sqrt"))};
  };
  formulas["_npi_average"] = Average;
  formulas["_npi_norm"] = Norm;
  formulas["_npi_diff"] = Differences;
}

}  // namespace octavo::mxnet_io
