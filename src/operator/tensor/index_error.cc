#include "operator/tensor/index_error.h"

#include <set>
#include <unordered_set>

#include "core/check.h"

namespace octavo {
namespace {

/// The quoted names of the variables that a value depends on.
std::vector<std::string> InputsBehind(const Value& value, bool through_shapes) {
  std::set<std::string> names;
  std::unordered_set<const Node*> seen;
  std::vector<const Node*> pending = {value.node.get()};
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    if (!seen.insert(node).second || (!through_shapes && node->Is("shape_array"))) continue;
    if (node->is_variable()) names.insert(Quote(node->name()));
    for (const Value& input : node->inputs()) pending.push_back(input.node.get());
  }
  return {names.begin(), names.end()};
}

std::string SourceOfIndices(const Value& indices) {
  for (const bool through_shapes : {false, true}) {
    const std::vector<std::string> names = InputsBehind(indices, through_shapes);
    if (names.empty()) continue;
    return Cat("; it comes from ", through_shapes ? "the shape of " : "",
               names.size() == 1 ? "the input " : "the inputs ", Join(names));
  }
  return "";
}

}  // namespace

void FailForIndex(int64_t index, int64_t length, const Value& indices) {
  Fail("index ", index, " is out of range for a length of ", length, SourceOfIndices(indices));
}

}  // namespace octavo
