// NumPy mode: arithmetic, comparisons and functions of each element.

#include <cmath>
#include <limits>
#include <numbers>

#include "core/dtype.h"
#include "formats/mxnet/formulas/file_call.h"

namespace octavo::mxnet_io {
namespace {

using Combine = std::function<Term(FileCall&, const Term&, const Term&)>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The data in the type that it has beside the node's scalar. Unlike NumPy, MXNet computes on
/// integers with the scalar cut to one.
Term BesideScalar(FileCall& call, bool compares = false) {
  const bool is_bool = call.TypeOf(call.In()) == DType::kBool;
  if (!call.Get("is_int", false) && (is_bool || compares)) return call.AsFloat(call.In());
  return is_bool ? call.In().Cast(DType::kInt64) : call.In();
}

/// `_npi_NAME` on tensors, and with a scalar on either side.
void AddBinary(FileFormulas& formulas, const std::string& name, const Combine& combine) {
  formulas["_npi_" + name] = [=](FileCall& call) {
    const Terms both = call.Promoted({call.In(0), call.In(1)});
    return Terms{combine(call, both[0], both[1])};
  };
  for (const bool first : {false, true}) {
    formulas[Cat(first ? "_npi_r" : "_npi_", name, "_scalar")] = [=](FileCall& call) {
      const Term x = BesideScalar(call);
      const Term scalar = call.Number(call.Get<double>("scalar"), call.TypeOf(x));
      return Terms{first ? combine(call, scalar, x) : combine(call, x, scalar)};
    };
  }
}

/// For operators that have a classic form with a scalar, which passes fold and fuse.
struct Arithmetic {
  std::string name;
  std::string on_tensors;
  /// The stem of `_STEM_scalar`.
  std::string stem;
  bool has_scalar_first = false;
  bool needs_floats = false;
  bool gives_bool = false;
};

void AddArithmetic(FileFormulas& formulas, const Arithmetic& op) {
  const auto operand = [op](const FileCall& call, const Term& x) {
    return op.needs_floats ? call.AsFloat(x) : x;
  };
  const auto result = [op](const FileCall& call, const Term& y) {
    return Terms{op.gives_bool ? call.As(y, DType::kBool) : y};
  };
  formulas["_npi_" + op.name] = [=](FileCall& call) {
    const Terms both = call.Promoted({operand(call, call.In(0)), operand(call, call.In(1))});
    return result(call, both[0].Apply("broadcast_" + op.on_tensors, {both[1]}));
  };
  for (const std::string side : {"", "r"}) {
    if (side == "r" && !op.has_scalar_first) continue;
    formulas[Cat("_npi_", side, op.name, "_scalar")] = [=](FileCall& call) {
      return result(
          call, operand(call, BesideScalar(call, op.gives_bool))
                    .WithScalar(Cat('_', side, op.stem, "_scalar"), call.Get<double>("scalar")));
    };
  }
}

Term WithSignOf(FileCall& /*call*/, const Term& x, const Term& sign) {
  const Term size = x.Apply("abs");
  return sign.Is("lesser", 0).Where(size.Apply("negative"), size);
}

Term Angle(FileCall& call, const Term& rise, const Term& run) {
  const Term y = call.AsFloat(rise);
  const Term x = call.AsFloat(run);
  const Term is_origin = x.Is("equal", 0) * y.Is("equal", 0);
  const Term angle = is_origin.Where(x.Number(0), y / x.Apply("abs")).Apply("arctan");
  return x.Is("lesser", 0).Where(WithSignOf(call, x.Number(std::numbers::pi), y) - angle, angle);
}

Terms Around(FileCall& call) {
  const double factor = std::pow(10.0, static_cast<double>(call.Get<int64_t>("decimals", 0)));
  const Term rounded = (call.AsFloat(call.In()) * factor).Apply("round_half_even") / factor;
  return {call.As(rounded, call.TypeOf(call.In()))};
}

Terms WithoutNans(FileCall& call) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  call.Get("copy", true);
  const Term& x = call.In();
  const auto number = [&](const char* key, double fallback) {
    return x.Number(call.Find<double>(key).value_or(fallback));
  };
  const Term bounded = x.Is("equal", kInfinity)
                           .Where(number("posinf", kLargest),
                                  x.Is("equal", -kInfinity).Where(number("neginf", -kLargest), x));
  return {x.Is("equal", x).Where(bounded, number("nan", 0))};
}

void AddTests(FileFormulas& formulas) {
  const auto add = [&](const std::string& name, Term (*test)(const Term&)) {
    formulas["_npi_" + name] = [test](FileCall& call) {
      return Terms{test(call.AsFloat(call.In())).Cast(DType::kBool)};
    };
  };
  add("logical_not", [](const Term& x) { return x.Is("equal", 0); });
  add("isnan", [](const Term& x) { return x.Is("not_equal", x); });
  add("isinf", [](const Term& x) { return x.Apply("abs").Is("equal", kInfinity); });
  add("isposinf", [](const Term& x) { return x.Is("equal", kInfinity); });
  add("isneginf", [](const Term& x) { return x.Is("equal", -kInfinity); });
  add("isfinite", [](const Term& x) { return x.Apply("abs").Is("lesser", kInfinity); });
}

void AddChoices(FileFormulas& formulas) {
  for (const bool first : {false, true}) {
    formulas[first ? "_npi_where_lscalar" : "_npi_where_rscalar"] = [first](FileCall& call) {
      const Term scalar = call.Number(call.Get<double>("scalar"), call.TypeOf(call.In(1)));
      return Terms{first ? call.In().Where(scalar, call.In(1))
                         : call.In().Where(call.In(1), scalar)};
    };
  }
  formulas["_npi_where_scalar2"] = [](FileCall& call) {
    const Term& x = call.In();
    return Terms{x.Where(x.Number(call.Get<double>("x")), x.Number(call.Get<double>("y")))};
  };
}

}  // namespace

void AddElementwiseFormulas(FileFormulas& formulas) {
  for (const Arithmetic& op :
       std::initializer_list<Arithmetic>{{"add", "add", "plus"},
                                         {"subtract", "sub", "minus", true},
                                         {"multiply", "mul", "mul"},
                                         {"true_divide", "div", "div", true, true},
                                         {"mod", "mod", "mod", true},
                                         {"power", "power", "power", true},
                                         {"hypot", "hypot", "hypot", false, true}}) {
    AddArithmetic(formulas, op);
  }
  for (const std::string name :
       {"equal", "not_equal", "greater", "greater_equal", "less", "less_equal"}) {
    const std::string own = name.starts_with("less") ? "lesser" + name.substr(4) : name;
    AddArithmetic(formulas, {.name = name, .on_tensors = own, .stem = own, .gives_bool = true});
  }
  for (const std::string name : {"and", "or", "xor"}) {
    AddBinary(formulas, "bitwise_" + name, [name](FileCall& call, const Term& a, const Term& b) {
      return a.Apply((call.TypeOf(a) == DType::kBool ? "broadcast_logical_" : "bitwise_") + name,
                     {b});
    });
  }
  AddBinary(formulas, "copysign", WithSignOf);
  AddBinary(formulas, "arctan2", Angle);
  AddBinary(formulas, "ldexp", [](FileCall& call, const Term& a, const Term& b) {
    return call.AsFloat(a) * call.AsFloat(b).WithScalar("_rpower_scalar", 2);
  });

  for (const std::string name :
       {"arccos",  "arccosh", "arcsin", "arcsinh", "arctan", "arctanh", "cbrt",  "cos",
        "cosh",    "degrees", "exp",    "expm1",   "log",    "log10",   "log1p", "log2",
        "radians", "sin",     "sinh",   "sqrt",    "tan",    "tanh"}) {
    formulas["_npi_" + name] = [name](FileCall& call) {
      return Terms{call.AsFloat(call.In()).Apply(name)};
    };
  }
  for (const std::string name :
       {"ceil", "fix", "floor", "negative", "reciprocal", "rint", "sign", "square", "trunc"}) {
    formulas["_npi_" + name] = SameAs(name);
  }
  formulas["_npi_absolute"] = formulas["_npi_abs"] = SameAs("abs");
  formulas["_npx_relu"] = SameAs("relu");
  formulas["_npx_sigmoid"] = SameAs("sigmoid");
  formulas["_np_copy"] = formulas["_npi_copyto"] = formulas["_copyto"] = SameAs("_copy");
  formulas["_npi_bitwise_not"] = [](FileCall& call) {
    const DType dtype = call.TypeOf(call.In());
    if (dtype == DType::kBool) return Terms{call.In().Apply("logical_not")};
    return Terms{(dtype == DType::kUInt8 ? 255 : -1) - call.In()};
  };
  formulas["_npi_around"] = Around;
  formulas["_npi_nan_to_num"] = WithoutNans;
  AddTests(formulas);
  AddChoices(formulas);
}

}  // namespace octavo::mxnet_io
