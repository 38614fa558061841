// NumPy mode: arrays that are made from attributes.

#include <cmath>
#include <numbers>

#include "core/dtype.h"
#include "core/limits.h"
#include "core/shape.h"
#include "formats/mxnet/formulas/file_call.h"
#include "operator/tensor/dims.h"

namespace octavo::mxnet_io {
namespace {

DType MadeType(FileCall& call) { return call.Find<DType>("dtype").value_or(DType::kFloat32); }

Term CountTo(const FileCall& call, int64_t count) {
  RequireBetween("a length", count, 0, kMaxElements);
  return call.Number(static_cast<double>(count), DType::kInt64).Count();
}

FileFormula Filled(std::optional<double> value) {
  return [value](FileCall& call) {
    const Term number = call.Number(value ? *value : call.Get<double>("value"), MadeType(call));
    return Terms{number.ExpandTo(number.List(call.Get("shape", Shape())))};
  };
}

Term Eye(FileCall& call, int64_t rows, int64_t columns, int64_t offset) {
  const Term diagonal = CountTo(call, columns) - CountTo(call, rows).Unsqueeze(1);
  return diagonal.Is("equal", diagonal.List({offset})).Cast(MadeType(call));
}

Term EvenlySpaced(FileCall& call) {
  const auto start = call.Get<double>("start");
  const auto count = call.Get<int64_t>("num");
  const Term steps = CountTo(call, count).Cast(DType::kFloat32);
  const int64_t gaps = std::max<int64_t>(call.Get("endpoint", true) ? count - 1 : count, 1);
  return steps * ((call.Get<double>("stop") - start) / static_cast<double>(gaps)) + start;
}

/// A sum of cosines with these weights, the first being constant.
FileFormula CosineWindow(const std::vector<double>& weights) {
  return [weights](FileCall& call) {
    const auto length = call.Get<int64_t>("M");
    const Term steps = CountTo(call, length).Cast(DType::kFloat32);
    Term sum = steps * 0 + (length == 1 ? 1 : weights[0]);
    for (size_t i = 1; i < weights.size() && length > 1; ++i) {
      const double turn =
          2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(length - 1);
      sum = sum + (steps * turn).Apply("cos") * weights[i];
    }
    return Terms{call.As(sum, MadeType(call))};
  };
}

Terms GridIndices(FileCall& call) {
  const auto shape = call.Get<Shape>("dimensions");
  RequireBetween("the number of dimensions", Rank(shape), 1, kMaxRank - 1);
  Terms planes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Shape along(shape.size() + 1, 1);
    along[axis + 1] = shape[axis];
    const Term steps = CountTo(call, shape[axis]);
    planes.push_back(steps.ReshapeTo(steps.List(along)).ExpandTo(steps.List(shape)));
  }
  return {call.As(Concatenated(planes, 0), call.Find<DType>("dtype").value_or(DType::kInt32))};
}

}  // namespace

void AddCreationFormulas(FileFormulas& formulas) {
  formulas["_npi_zeros"] = Filled(0);
  formulas["_npi_ones"] = Filled(1);
  formulas["_npi_full"] = Filled(std::nullopt);
  formulas["_npi_full_like"] = [](FileCall& call) {
    const DType dtype = call.Find<DType>("dtype").value_or(call.TypeOf(call.In()));
    return Terms{
        call.Number(call.Get<double>("fill_value"), dtype).ExpandTo(call.In().Dimensions())};
  };
  formulas["_npi_arange"] = [](FileCall& call) {
    Attributes attributes = call.AllAttributes();
    attributes["dtype"] = FormatAttribute(MadeType(call));
    return Terms{call.Make("_arange", attributes)};
  };
  formulas["_npi_eye"] = formulas["_eye"] = [](FileCall& call) {
    const auto rows = call.Get<int64_t>("N");
    const int64_t columns = call.Find<int64_t>("M").value_or(0);
    return Terms{Eye(call, rows, columns == 0 ? rows : columns, call.Get<int64_t>("k", 0))};
  };
  formulas["_npi_identity"] = [](FileCall& call) {
    const auto shape = call.Get<Shape>("shape");
    OCTAVO_REQUIRE(shape.size() == 2, "shape needs two entries");
    return Terms{Eye(call, shape[0], shape[1], 0)};
  };
  formulas["_linspace"] = [](FileCall& call) {
    return Terms{call.As(EvenlySpaced(call), MadeType(call))};
  };
  formulas["_npi_logspace"] = [](FileCall& call) {
    const Term powers =
        EvenlySpaced(call).WithScalar("_rpower_scalar", call.Get<double>("base", 10));
    return Terms{call.As(powers, MadeType(call))};
  };
  formulas["_npi_hanning"] = CosineWindow({0.5, -0.5});
  formulas["_npi_hamming"] = CosineWindow({0.54, -0.46});
  formulas["_npi_blackman"] = CosineWindow({0.42, -0.5, 0.08});
  formulas["_npi_indices"] = GridIndices;
}

}  // namespace octavo::mxnet_io
