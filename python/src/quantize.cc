#include "octavo/quantize.h"

#include <nanobind/stl/shared_ptr.h>

#include "guarded.h"
#include "octavo/affine/observer.h"
#include "octavo/simulate.h"

namespace octavo::python {
namespace {

void BindOptions(nb::module_& module) {
  nb::enum_<QuantizedDType>(module, "QuantizedDType")
      .value("auto", QuantizedDType::kAuto)
      .value("uint8", QuantizedDType::kUInt8)
      .value("int8", QuantizedDType::kInt8);
  nb::enum_<Target>(module, "Target").value("any", Target::kAnyX86).value("vnni", Target::kVnni);
  nb::enum_<QuantizeMode>(module, "QuantizeMode")
      .value("smart", QuantizeMode::kSmart)
      .value("full", QuantizeMode::kFull);
  nb::class_<Budget>(module, "Budget")
      .def_rw("min_sqnr", &Budget::min_sqnr)
      .def_rw("min_agreement", &Budget::min_agreement)
      .def_rw("max_accuracy_drop", &Budget::max_accuracy_drop)
      .def_rw("min_map", &Budget::min_map)
      .def_rw("min_iou", &Budget::min_iou)
      .def_rw("max_edit_distance", &Budget::max_edit_distance);
  nb::class_<Sampling>(module, "Sampling")
      .def(nb::init<decltype(Sampling::axes), std::optional<int64_t>>(), nb::arg("axes"),
           nb::arg("limit").none())
      .def_ro("axes", &Sampling::axes)
      .def_ro("limit", &Sampling::limit);
  using Options = QuantizeOptions;
  nb::class_<Options>(module, "QuantizeOptions")
      .def(nb::init<>())
      .def_rw("percentile", &Options::percentile)
      .def_rw("excluded_sym_names", &Options::excluded_sym_names)
      .def_rw("excluded_op_names", &Options::excluded_op_names)
      .def_rw("exclude_after", &Options::exclude_after)
      .def_rw("quantized_dtype", &Options::quantized_dtype)
      .def_rw("target", &Options::target)
      .def_ro("budget", &Options::budget)
      .def_rw("threads", &Options::threads)
      .def_rw("sampling", &Options::sampling)
      .def_rw("quantize_mode", &Options::quantize_mode)
      .def("set_range", [](Options& options, const std::string& name, float min,
                           float max) { options.ranges[name] = {min, max}; })
      .def("set_calib_mode",
           [](Options& options, std::string_view name) {
             options.calib_mode = ParseCalibMode(name);
           })
      .def("set_calib_layer",
           [](Options& options, decltype(Options::calib_layer) accepts) {
             options.calib_layer = Guarded(std::move(accepts));
           })
      .def("set_observer",
           [](Options& options, const nb::object& make) {
             options.observer = Guarded(nb::cast<decltype(Options::observer)>(make));
           })
      .def("set_metric",
           [](Options& options, decltype(Options::metric) metric) {
             options.metric = Guarded(std::move(metric));
           })
      .def("set_progress", [](Options& options, ProgressCallback progress) {
        options.progress = Guarded(std::move(progress));
      });
}

void BindCalibration(nb::module_& module) {
  nb::class_<Calibration>(module, "Calibration")
      .def("num_samples", &Calibration::num_samples)
      .def("ranges", &Calibration::ranges)
      .def("merge", &Calibration::Merge, ReleaseGil())
      .def("save", &Calibration::Save, ReleaseGil())
      .def("to_bytes", [](const Calibration& calibration) {
        return ToBytes(WithoutGil([&] { return calibration.ToBytes(); }));
      });
  module.def("load_calibration", &LoadCalibration, ReleaseGil());
  module.def("calibration_from_bytes",
             [](const nb::bytes& bytes) { return CalibrationFromBytes(ViewBytes(bytes)); });
  module.attr("MAX_SAMPLE_BYTES") = CalibrateOptions().max_sample_bytes;
  module.def("calibrate", [](const Model& model, DataSource& data, size_t max_sample_bytes,
                             int threads, ProgressCallback progress, const Sampling& sampling) {
    const CalibrateOptions options{max_sample_bytes, threads, Guarded(std::move(progress)),
                                   sampling};
    return WithoutGil([&] { return Calibrate(model, data, options); });
  });
}

}  // namespace

void BindQuantize(nb::module_& module) {
  BindOptions(module);
  BindCalibration(module);
  module.def("quantize", [](const Model& model, DataSource& data, const QuantizeOptions& options) {
    return WithoutGil([&] { return QuantizeModel(model, data, options); });
  });
  module.def("quantize", [](const Model& model, const Calibration& calibration,
                            const QuantizeOptions& options) {
    return WithoutGil([&] { return QuantizeModel(model, calibration, options); });
  });
  module.def("ranges_of", &RangesOf, ReleaseGil());
  module.def("simulate_quantized", &SimulateQuantized, ReleaseGil());
  module.def("quantize_without_data", [](const Model& model, const QuantizeOptions& options) {
    return WithoutGil([&] { return QuantizeModel(model, options); });
  });
  module.def(
      "evaluate",
      [](const Model& model, DataSource& data, std::optional<Model> reference, int threads,
         ProgressCallback progress, const Sampling& sampling, const std::string& annotations) {
        const EvaluateOptions options{std::move(reference), threads, Guarded(std::move(progress)),
                                      sampling, annotations};
        return WithoutGil([&] { return EvaluateModel(model, data, options); });
      },
      nb::arg("model"), nb::arg("data"), nb::arg("reference").none(), nb::arg("threads"),
      nb::arg("progress"), nb::arg("sampling"), nb::arg("annotations"));
}

}  // namespace octavo::python
