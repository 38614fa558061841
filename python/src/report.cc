#include "octavo/report.h"

#include "bindings.h"
#include "octavo/evaluate.h"

namespace octavo::python {
namespace {

void BindScores(nb::module_& module) {
  nb::class_<OutputScore>(module, "OutputScore", "How close one output is to the reference's.")
      .def_ro("name", &OutputScore::name)
      .def_ro("sqnr_db", &OutputScore::sqnr_db)
      .def_ro("agreement", &OutputScore::agreement)
      .def_ro("mean_cosine", &OutputScore::mean_cosine)
      .def_ro("worst_cosine", &OutputScore::worst_cosine)
      .def_ro("neighbour_agreement", &OutputScore::neighbour_agreement);
  nb::class_<BoxCounts>(module, "BoxCounts", "What became of the reference's confident boxes.")
      .def_ro("kept", &BoxCounts::kept)
      .def_ro("lost", &BoxCounts::lost)
      .def_ro("invented", &BoxCounts::invented);
  nb::class_<AnnotationScore>(module, "AnnotationScore", "Against annotations, from 0 to 1.")
      .def_ro("map", &AnnotationScore::map)
      .def_ro("map50", &AnnotationScore::map50)
      .def_ro("numbering", &AnnotationScore::numbering)
      .def_ro("miou", &AnnotationScore::miou);
  nb::class_<Fidelity>(module, "Fidelity", "How close the worst output is to the reference's.")
      .def_ro("samples", &Fidelity::samples)
      .def_ro("sqnr_db", &Fidelity::sqnr_db)
      .def_ro("agreement", &Fidelity::agreement)
      .def_ro("outputs", &Fidelity::outputs)
      .def_ro("boxes", &Fidelity::boxes)
      .def_ro("map", &Fidelity::map)
      .def_ro("mask_iou", &Fidelity::mask_iou)
      .def_ro("edit_distance", &Fidelity::edit_distance);
  nb::class_<Accuracy>(module, "Accuracy", "Shares from 0 to 1.")
      .def_ro("top1", &Accuracy::top1)
      .def_ro("top5", &Accuracy::top5);
  nb::class_<Evaluation>(module, "Evaluation", "What octavo.evaluate found.")
      .def_ro("samples", &Evaluation::samples)
      .def_ro("accuracy", &Evaluation::accuracy)
      .def_ro("reference_accuracy", &Evaluation::reference_accuracy)
      .def_ro("fidelity", &Evaluation::fidelity)
      .def_ro("annotated", &Evaluation::annotated)
      .def_ro("reference_annotated", &Evaluation::reference_annotated)
      .def("__str__", nb::overload_cast<const Evaluation&>(&ToText))
      .def("to_json", nb::overload_cast<const Evaluation&>(&ToJson));
}

}  // namespace

void BindReport(nb::module_& module) {
  BindScores(module);
  nb::class_<LayerReport>(module, "LayerReport", "What became of one layer.")
      .def_ro("name", &LayerReport::name)
      .def_ro("op", &LayerReport::op)
      .def_ro("origins", &LayerReport::origins)
      .def_ro("quantized", &LayerReport::quantized)
      .def_ro("reason", &LayerReport::reason, "Why it stayed float.")
      .def_ro("dtype", &LayerReport::dtype)
      .def_ro("range", &LayerReport::range)
      .def_ro("clipped_share", &LayerReport::clipped_share)
      .def_ro("own_sqnr_db", &LayerReport::own_sqnr_db, "Given the float model's own inputs.")
      .def_ro("output_sqnr_db", &LayerReport::output_sqnr_db)
      .def_ro("multiplies", &LayerReport::multiplies);
  nb::class_<StepReport>(module, "StepReport", "One thing that calib_mode='auto' tried.")
      .def_ro("name", &StepReport::name)
      .def_ro("kept", &StepReport::kept)
      .def_ro("sqnr_db", &StepReport::sqnr_db)
      .def_ro("slowdown", &StepReport::slowdown);
  nb::class_<Report>(module, "Report", "What quantization did to a model, and at what cost.")
      .def_ro("calib_mode", &Report::calib_mode)
      .def_ro("calibration_samples", &Report::calibration_samples)
      .def_ro("fidelity", &Report::fidelity)
      .def_ro("int8_share", &Report::int8_share)
      .def_ro("steps", &Report::steps)
      .def_ro("layers", &Report::layers)
      .def_ro("warnings", &Report::warnings)
      .def_ro("onnx_fidelity", &Report::onnx_fidelity)
      .def_ro("onnx_loss_db", &Report::onnx_loss_db)
      .def_ro("needs_vnni", &Report::needs_vnni)
      .def("__str__", nb::overload_cast<const Report&>(&ToText))
      .def("to_json", nb::overload_cast<const Report&>(&ToJson))
      .def("to_html", &ToHtml);
  module.def("report_of", &ReportOf);
}

}  // namespace octavo::python
