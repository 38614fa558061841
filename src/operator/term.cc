#include "operator/term.h"

namespace octavo {

Term Term::Number(double number, DType dtype) const {
  return Constant(Tensor({}, std::vector{number}).As(dtype));
}

Term Term::List(const Shape& numbers) const {
  return Constant(Tensor({std::ssize(numbers)}, numbers));
}

std::vector<Term> Term::ApplyAll(const std::string& op, std::vector<Value> others,
                                 Attributes attributes) const {
  others.insert(others.begin(), value_);
  std::vector<Term> outputs;
  for (const Value& output : maker_.apply(op, std::move(others), std::move(attributes))) {
    outputs.push_back(Of(output));
  }
  return outputs;
}

Term Term::Apply(const std::string& op, std::vector<Value> others, Attributes attributes) const {
  return ApplyAll(op, std::move(others), std::move(attributes)).front();
}

Term Term::WithScalar(const std::string& op, double scalar) const {
  return Apply(op, {}, {{"scalar", FormatAttribute(scalar)}});
}

Term Term::Cast(DType dtype) const {
  return Apply("Cast", {}, {{"dtype", FormatAttribute(dtype)}});
}

Term Term::Reshape(const Shape& codes) const {
  return Apply("Reshape", {}, {{"shape", FormatAttribute(codes)}});
}

Term Term::ReshapeTo(const Term& sizes) const {
  return Apply("onnx_Reshape", {sizes}, {{"allowzero", "True"}});
}

Term Term::Transpose(const Shape& axes) const {
  return Apply("transpose", {}, {{"axes", FormatAttribute(axes)}});
}

Term Term::Unsqueeze(int64_t axis) const {
  return Apply("expand_dims", {}, {{"axis", FormatAttribute(axis)}});
}

Term Term::Squeeze(int64_t axis) const {
  return Apply("squeeze", {}, {{"axis", FormatAttribute(axis)}, {"allow_scalar", "True"}});
}

Term Term::Slice(int64_t axis, int64_t begin, std::optional<int64_t> end) const {
  return Apply("slice_axis", {},
               {{"axis", FormatAttribute(axis)},
                {"begin", FormatAttribute(begin)},
                {"end", FormatAttribute(end)}});
}

Term Term::At(int64_t axis, int64_t index) const {
  return Slice(axis, index, index == -1 ? std::nullopt : std::optional(index + 1));
}

Term Term::Take(int64_t axis, const Term& indices) const {
  return Apply("take", {indices}, {{"axis", FormatAttribute(axis)}, {"mode", "raise"}});
}

Term Term::Reduce(const std::string& op, const Shape& axes, bool keep) const {
  return Apply(op, {},
               {{"axis", FormatAttribute(axes)},
                {"keepdims", FormatAttribute(keep)},
                {"allow_scalar", "True"}});
}

Term Term::Where(const Term& chosen, const Term& otherwise) const {
  return Apply("_npi_where", {chosen, otherwise});
}

Term Term::Is(const std::string& relation, const Term& other) const {
  return Apply("broadcast_" + relation, {other});
}

Term Term::Is(const std::string& relation, double number) const {
  return WithScalar("_" + relation + "_scalar", number);
}

Term Term::Count() const {
  return Number(0, DType::kInt64).Apply("onnx_Range", {Reshape({}), Number(1, DType::kInt64)});
}

Term Concatenated(const std::vector<Term>& terms, int64_t axis) {
  if (terms.size() == 1) return terms.front();
  return terms.front().Apply(
      "Concat", {terms.begin() + 1, terms.end()},
      {{"dim", FormatAttribute(axis)}, {"num_args", FormatAttribute(std::ssize(terms))}});
}

Term operator+(const Term& a, const Term& b) { return a.Apply("broadcast_add", {b}); }
Term operator-(const Term& a, const Term& b) { return a.Apply("broadcast_sub", {b}); }
Term operator*(const Term& a, const Term& b) { return a.Apply("broadcast_mul", {b}); }
Term operator/(const Term& a, const Term& b) { return a.Apply("broadcast_div", {b}); }
Term operator+(const Term& a, double b) { return a.WithScalar("_plus_scalar", b); }
Term operator-(const Term& a, double b) { return a.WithScalar("_minus_scalar", b); }
Term operator*(const Term& a, double b) { return a.WithScalar("_mul_scalar", b); }
Term operator/(const Term& a, double b) { return a.WithScalar("_div_scalar", b); }
Term operator-(double a, const Term& b) { return b.WithScalar("_rminus_scalar", a); }

}  // namespace octavo
