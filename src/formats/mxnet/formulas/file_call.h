#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/check.h"
#include "formats/mxnet/symbol_file.h"
#include "graph/registry.h"
#include "operator/term.h"

// Operators of MXNet's files that Octavo reads as formulas of its own, such as NumPy mode's.

namespace octavo::mxnet_io {

/// What follows for values from the file alone. Most ranks are open, since inputs declare none.
class KnownValues {
 public:
  const ValueInfo& Of(const Value& value);

 private:
  std::unordered_map<NodePtr, std::vector<ValueInfo>> infos_;
};

/// One node of a file on its way in: what its formula reads and writes with.
class FileCall {
 public:
  FileCall(const FileNode& node, const std::vector<Value>& inputs, const Registry& registry,
           KnownValues& known);
  FileCall(const FileCall&) = delete;
  FileCall& operator=(const FileCall&) = delete;

  const Registry& registry() const { return registry_; }
  const std::vector<Term>& inputs() const;
  const Term& In(size_t index = 0) const;
  Term Constant(const Tensor& tensor) const { return {maker_, maker_.constant(tensor)}; }
  Term Number(double number, DType dtype) const {
    return Constant(Tensor({}, std::vector{number}).As(dtype));
  }
  /// An operator without inputs.
  Term Make(const std::string& op, Attributes attributes) const;

  /// An attribute that the formula does not ask for is an error.
  template <class T>
  T Get(const std::string& key, const T& fallback) {
    asked_.insert(key);
    return WithContext(key, [&] { return AttributeOr(node_.attributes, key, fallback); });
  }
  template <class T>
  std::optional<T> Find(const std::string& key) {
    return Get<std::optional<T>>(key, std::nullopt);
  }
  template <class T>
  T Get(const std::string& key) {
    const std::optional<T> value = Find<T>(key);
    OCTAVO_REQUIRE(value, "it needs the attribute ", key);
    return *value;
  }
  /// For an operator that checks them itself.
  Attributes AllAttributes();

  const ValueInfo& InfoOf(const Term& term) const { return known_.Of(term); }
  DType TypeOf(const Term& term) const { return InfoOf(term).dtype.value_or(DType::kFloat32); }
  std::optional<int> RankOf(const Term& term) const;
  /// With no node where it has that type already.
  Term As(const Term& term, DType dtype) const {
    return TypeOf(term) == dtype ? term : term.Cast(dtype);
  }
  Term AsFloat(const Term& term) const { return As(term, DType::kFloat32); }
  /// In the type that NumPy would combine them in.
  std::vector<Term> Promoted(std::vector<Term> terms) const;
  /// The term, or else this error in a run in which its rank lies outside these bounds.
  Term WithRank(const Term& term, int lowest, int highest, const std::string& message) const;

  /// The results under the names of the node's outputs.
  std::vector<Value> Finish(const std::vector<Term>& results) const;

 private:
  const FileNode& node_;
  const Registry& registry_;
  KnownValues& known_;
  NodeMaker maker_;
  std::vector<Term> inputs_;
  std::set<std::string> asked_ = {"ctx", "num_args"};
  int parts_ = 0;
  NodePtr last_part_;
};

using Terms = std::vector<Term>;
using FileFormula = std::function<Terms(FileCall&)>;
using FileFormulas = std::map<std::string, FileFormula>;

/// By the name in the file.
const FileFormulas& AllFileFormulas();
void AddElementwiseFormulas(FileFormulas& formulas);
void AddReductionFormulas(FileFormulas& formulas);
void AddMovementFormulas(FileFormulas& formulas);
void AddCreationFormulas(FileFormulas& formulas);
void AddProductFormulas(FileFormulas& formulas);
void AddImageFormulas(FileFormulas& formulas);
void AddLayerFormulas(FileFormulas& formulas);

/// The same inputs and attributes, under another name.
FileFormula SameAs(const std::string& op);

Term Swapped(const Term& term, int64_t a, int64_t b);
/// Needs no rank where both axes count from the same end.
Term MovedAxis(const Term& term, int64_t from, int64_t to);

}  // namespace octavo::mxnet_io
