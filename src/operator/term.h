#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graph/attributes.h"
#include "graph/node.h"

namespace octavo {

/// Where the nodes of a formula come from.
struct NodeMaker {
  std::function<std::vector<Value>(const std::string& op, std::vector<Value>, Attributes)> apply;
  std::function<Value(const Tensor&)> constant;
};

/// A value in a formula that stands for an operator. It need not have a rank yet. Arithmetic
/// broadcasts as in NumPy, and takes a number in the term's own type.
class Term {
 public:
  Term(NodeMaker maker, Value value) : maker_(std::move(maker)), value_(std::move(value)) {}
  operator const Value&() const { return value_; }  // NOLINT(google-explicit-constructor)

  /// Other terms of the same formula.
  Term Of(const Value& value) const { return {maker_, value}; }
  Term Constant(const Tensor& tensor) const { return Of(maker_.constant(tensor)); }
  Term Number(double number, DType dtype = DType::kFloat32) const;
  Term List(const Shape& numbers) const;

  /// An operator with this term as its first input.
  std::vector<Term> ApplyAll(const std::string& op, std::vector<Value> others = {},
                             Attributes attributes = {}) const;
  Term Apply(const std::string& op, std::vector<Value> others = {},
             Attributes attributes = {}) const;
  /// For the operators named `_*_scalar`.
  Term WithScalar(const std::string& op, double scalar) const;

  Term Cast(DType dtype) const;
  /// To dimensions in the notation of the Reshape operator.
  Term Reshape(const Shape& codes) const;
  /// To a computed list of sizes, one of which may be -1.
  Term ReshapeTo(const Term& sizes) const;
  Term ExpandTo(const Term& sizes) const { return Apply("onnx_Expand", {sizes}); }
  Term Transpose(const Shape& axes) const;
  Term Unsqueeze(int64_t axis) const;
  Term Squeeze(int64_t axis) const;
  Term Slice(int64_t axis, int64_t begin, std::optional<int64_t> end = std::nullopt) const;
  /// One index of an axis, which stays.
  Term At(int64_t axis, int64_t index) const;
  /// An index outside the axis is an error.
  Term Take(int64_t axis, const Term& indices) const;
  /// `op` is sum, mean, max, min or prod. No axes means all.
  Term Reduce(const std::string& op, const Shape& axes, bool keep = false) const;
  /// `chosen` where this term is not 0.
  Term Where(const Term& chosen, const Term& otherwise) const;
  /// 1 or 0 in the type of the terms, by the operator `broadcast_<relation>`.
  Term Is(const std::string& relation, const Term& other) const;
  Term Is(const std::string& relation, double number) const;

  Term Dimensions() const { return Apply("shape_array"); }
  /// The length of an axis as a list of one number.
  Term Extent(int64_t axis) const { return Dimensions().At(0, axis); }
  /// 0, 1 and so on in int64, short of this term's one number.
  Term Count() const;
  Term Indices(int64_t axis) const { return Extent(axis).Count(); }

 private:
  NodeMaker maker_;
  Value value_;
};

Term Concatenated(const std::vector<Term>& terms, int64_t axis);

Term operator+(const Term& a, const Term& b);
Term operator-(const Term& a, const Term& b);
Term operator*(const Term& a, const Term& b);
Term operator/(const Term& a, const Term& b);
Term operator+(const Term& a, double b);
Term operator-(const Term& a, double b);
Term operator*(const Term& a, double b);
Term operator/(const Term& a, double b);
Term operator-(double a, const Term& b);

}  // namespace octavo
