#include "octavo/model.h"

#include <nanobind/stl/pair.h>

#include "bindings.h"
#include "octavo/files.h"
#include "octavo/session.h"

namespace octavo::python {
namespace {

using PythonShape = nb::typed<nb::tuple, std::optional<int64_t>, nb::ellipsis>;

std::optional<PythonShape> ShapeOf(const ValueSummary& value) {
  if (!value.shape) return std::nullopt;
  nb::list dims;
  for (const int64_t dim : *value.shape)
    dims.append(dim == kUnknownDim ? nb::none() : nb::cast(dim));
  return PythonShape(nb::tuple(dims));
}

template <class T>
auto QuantField(T QuantParams::* field) {
  return [field](const ValueSummary& value) {
    return value.quant_params ? std::optional(*value.quant_params.*field) : std::nullopt;
  };
}

void BindSummaries(nb::module_& module) {
  nb::class_<ValueSummary>(module, "ValueSummary", "One value of a model.")
      .def_ro("name", &ValueSummary::name)
      .def_ro("dtype", &ValueSummary::dtype)
      .def_prop_ro("shape", &ShapeOf, "None stands for an open dimension, or an open rank.")
      .def_ro("dim_names", &ValueSummary::dim_names, "For each axis, the name of an open size.")
      .def_ro("range", &ValueSummary::range,
              "Of a quantized value, unless it is found in each run.")
      .def_prop_ro("scale", QuantField(&QuantParams::scale))
      .def_prop_ro("zero_point", QuantField(&QuantParams::zero_point))
      .def("__repr__", [](const ValueSummary& value) {
        return "<" + value.name + ": " + ToString(value.dtype) +
               (value.shape ? " " + ToString(*value.shape) : "") + ">";
      });
  nb::class_<NodeSummary>(module, "NodeSummary", "One operator node of a model.")
      .def_ro("name", &NodeSummary::name)
      .def_ro("op", &NodeSummary::op)
      .def_ro("attributes", &NodeSummary::attributes)
      .def_ro("inputs", &NodeSummary::inputs)
      .def_ro("outputs", &NodeSummary::outputs)
      .def_ro("origins", &NodeSummary::origins, "The original nodes that it stands for.")
      .def_ro("quantized", &NodeSummary::quantized)
      .def_ro("multiplies", &NodeSummary::multiplies)
      .def("__repr__",
           [](const NodeSummary& node) { return "<" + node.name + ": " + node.op + ">"; });
  nb::class_<LayerProfile>(module, "LayerProfile", "The kernel and median time of one layer.")
      .def_ro("name", &LayerProfile::name)
      .def_ro("op", &LayerProfile::op)
      .def_ro("kernel", &LayerProfile::kernel)
      .def_ro("origins", &LayerProfile::origins)
      .def_ro("quantized", &LayerProfile::quantized)
      .def_ro("multiplies", &LayerProfile::multiplies)
      .def_ro("seconds", &LayerProfile::seconds)
      .def_ro("bytes", &LayerProfile::bytes, "Of its inputs, weights and outputs.")
      .def("__repr__",
           [](const LayerProfile& layer) { return "<" + layer.name + ": " + layer.kernel + ">"; });
  nb::class_<Profile>(module, "Profile", "Where the time and memory of a run go.")
      .def_ro("layers", &Profile::layers)
      .def_ro("seconds", &Profile::seconds)
      .def_ro("working_bytes", &Profile::working_bytes)
      .def_ro("packed_weight_bytes", &Profile::packed_weight_bytes);
}

void BindFiles(nb::module_& module) {
  module.def(
      "load",
      [](const std::string& path, const std::string& params, std::optional<int> epoch,
         const std::vector<std::string>& outputs) { return Load(path, {params, epoch, outputs}); },
      nb::arg("path"), nb::arg("params"), nb::arg("epoch").none(), nb::arg("outputs"),
      ReleaseGil());
  module.def("load_bytes", [](const nb::bytes& graph, const nb::bytes& params) {
    const std::string_view graph_text = ViewBytes(graph);
    const std::string_view params_text = ViewBytes(params);
    return WithoutGil([&] { return LoadFromMemory(graph_text, params_text); });
  });
  module.def("save", nb::overload_cast<const Model&, const std::string&, const ShapeMap&>(&Save),
             ReleaseGil());
  module.def("save_bytes", [](const Model& model) {
    const CheckpointBytes bytes = WithoutGil([&] { return SaveToMemory(model); });
    return std::pair(ToBytes(bytes.graph), ToBytes(bytes.params));
  });
}

}  // namespace

void BindModel(nb::module_& module) {
  BindSummaries(module);
  nb::class_<Model>(module, "Model")
      .def(nb::init<const Symbol&, const TensorMap&>())
      .def("inputs", &Model::inputs)
      .def("outputs", &Model::outputs)
      .def("symbol", &Model::symbol)
      .def("params", &Model::params)
      .def("is_quantized", &Model::is_quantized)
      .def("metadata", &Model::metadata)
      .def("with_metadata", &Model::WithMetadata)
      .def("with_outputs", &Model::WithOutputs, ReleaseGil())
      .def("nodes", &Model::Nodes, ReleaseGil())
      .def("to_dot", &Model::ToDot, ReleaseGil());
  BindFiles(module);

  nb::class_<Session>(module, "Session")
      .def(
          "__init__",
          [](Session* session, const Model& model, int threads, bool onednn, int max_programs,
             const std::optional<Preprocess>& pixels) {
            const Kernels kernels = onednn ? Kernels::kOneDnn : Kernels::kFastest;
            WithoutGil(
                [&] { new (session) Session(model, {threads, kernels, max_programs, pixels}); });
          },
          nb::arg("model"), nb::arg("threads"), nb::arg("onednn"), nb::arg("max_programs"),
          nb::arg("pixels").none())
      .def("run", nb::overload_cast<const TensorMap&>(&Session::Run, nb::const_), ReleaseGil())
      .def("run_into",
           [](const Session& session, const std::vector<Tensor>& inputs,
              std::vector<Tensor> outputs) {
             WithoutGil([&] { session.RunInto(inputs, outputs); });
           })
      .def("run_named", &Session::RunNamed, ReleaseGil())
      .def("warm_up", &Session::WarmUp, ReleaseGil())
      .def("profile", &Session::RunProfiled, ReleaseGil())
      .def("threads", &Session::threads);
}

}  // namespace octavo::python
