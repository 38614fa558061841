#include "octavo/symbol.h"

#include <nanobind/stl/tuple.h>

#include "bindings.h"
#include "octavo/files.h"

namespace octavo::python {
namespace {

template <class T>
auto AsTuple(Inferred<T> inferred) {
  return std::tuple(std::move(inferred.arguments), std::move(inferred.outputs),
                    std::move(inferred.auxiliary_states));
}

struct OpenScope {
  std::optional<NameScope> scope;
};

}  // namespace

void BindSymbol(nb::module_& module) {
  nb::class_<Symbol>(module, "Symbol")
      .def(nb::init<>())
      .def("size", &Symbol::size)
      .def("name", &Symbol::name)
      .def("at", [](const Symbol& symbol, size_t index) { return symbol[index]; })
      .def("named", [](const Symbol& symbol, const std::string& name) { return symbol[name]; })
      .def("get_internals", &Symbol::GetInternals)
      .def("list_inputs", &Symbol::ListInputs)
      .def("list_arguments", &Symbol::ListArguments)
      .def("list_auxiliary_states", &Symbol::ListAuxiliaryStates)
      .def("list_outputs", &Symbol::ListOutputs)
      .def("infer_shape", [](const Symbol& symbol,
                             const ShapeMap& known) { return AsTuple(symbol.InferShape(known)); })
      .def("infer_type",
           [](const Symbol& symbol, const std::map<std::string, DType>& known) {
             return AsTuple(symbol.InferType(known));
           })
      .def("to_json", nb::overload_cast<const Symbol&>(&ToJson));
  module.def("symbol_from_json", &SymbolFromJson);
  module.def("load_symbol", &LoadSymbol, ReleaseGil());
  module.def("group", &Group);
  module.def(
      "variable",
      [](const std::string& name, std::optional<Shape> shape, std::optional<DType> dtype,
         std::vector<std::string> dim_names) {
        return Variable(name, {std::move(shape), dtype, std::move(dim_names)});
      },
      nb::arg("name"), nb::arg("shape").none(), nb::arg("dtype").none(), nb::arg("dim_names"));
  module.def("call", [](const std::string& op, const std::vector<Symbol>& inputs,
                        const Attributes& attributes, const std::string& name,
                        const std::map<std::string, Symbol>& named_inputs) {
    return Call(op, inputs, attributes, {name, named_inputs});
  });

  nb::class_<OpenScope>(module, "NameScope")
      .def(nb::init<>())
      .def("open", [](OpenScope& open, const std::string& prefix) { open.scope.emplace(prefix); })
      .def("close", [](OpenScope& open) { open.scope.reset(); });

  nb::class_<ParameterInfo>(module, "ParameterInfo")
      .def_ro("name", &ParameterInfo::name)
      .def_ro("type", &ParameterInfo::type)
      .def_ro("choices", &ParameterInfo::choices)
      .def_ro("default_value", &ParameterInfo::default_value)
      .def_ro("doc", &ParameterInfo::doc);
  nb::class_<OperatorInfo>(module, "OperatorInfo")
      .def_ro("name", &OperatorInfo::name)
      .def_ro("aliases", &OperatorInfo::aliases)
      .def_ro("doc", &OperatorInfo::doc)
      .def_ro("inputs", &OperatorInfo::inputs)
      .def_ro("weights", &OperatorInfo::weights)
      .def_ro("variadic", &OperatorInfo::variadic)
      .def_ro("parameters", &OperatorInfo::parameters)
      .def_ro("has_int8_form", &OperatorInfo::has_int8_form);
  module.def("list_operators", &ListOperators);
}

}  // namespace octavo::python
