#include <algorithm>
#include <utility>

#include "api/builtin_operators.h"
#include "core/check.h"
#include "graph/attributes.h"
#include "octavo/op_support.h"

namespace octavo::op::detail {

Argument::Argument(const char* key, Symbol given) : name(key), input(std::move(given)) {}
Argument::Argument(const char* key, int64_t given) : name(key), text(FormatAttribute(given)) {}
Argument::Argument(const char* key, double given) : name(key), text(FormatAttribute(given)) {}
Argument::Argument(const char* key, bool given) : name(key), text(FormatAttribute(given)) {}
Argument::Argument(const char* key, DType given) : name(key), text(FormatAttribute(given)) {}
Argument::Argument(const char* key, std::string given) : name(key), text(std::move(given)) {}
Argument::Argument(const char* key, const Shape& given) : name(key), text(FormatAttribute(given)) {}
Argument::Argument(const char* key, const std::vector<float>& given)
    : name(key), text(FormatAttribute(given)) {}
Argument::Argument(const char* key, const OptionalInts& given)
    : name(key), text(FormatAttribute(given)) {}

Symbol Apply(const char* op, const std::string& name, const std::vector<Symbol>& inputs,
             std::initializer_list<Argument> arguments) {
  const std::vector<ParameterInfo>& fields = Operators().Get(op).parameters.fields;
  CallOptions options{.name = name};
  Attributes attributes;
  for (const Argument& argument : arguments) {
    if (argument.input) {
      options.inputs[argument.name] = *argument.input;
      continue;
    }
    const auto field = std::ranges::find(fields, argument.name, &ParameterInfo::name);
    OCTAVO_REQUIRE(field != fields.end() && argument.choice < std::ssize(field->choices), op,
                   " has no such ", argument.name, "; the header is of another version");
    const std::string& text = argument.choice < 0 ? argument.text : field->choices[argument.choice];
    // An empty tuple stands for None.
    const bool is_unset = field->default_value == "None" && text == "()";
    if (!is_unset && text != field->default_value) attributes[argument.name] = text;
  }
  return Call(op, inputs, attributes, options);
}

}  // namespace octavo::op::detail
