#include "report/json.h"

#include <nlohmann/json.hpp>

#include "core/check.h"

namespace octavo {
namespace {

using Json = nlohmann::json;

// Each struct lists its fields once, for writing and for reading.

template <class Visit>
void ForFields(Range& range, Visit visit) {
  visit("min", range.min);
  visit("max", range.max);
}

template <class Visit>
void ForFields(OutputScore& score, Visit visit) {
  visit("name", score.name);
  visit("sqnr_db", score.sqnr_db);
  visit("agreement", score.agreement);
  visit("mean_cosine", score.mean_cosine);
  visit("worst_cosine", score.worst_cosine);
  visit("neighbour_agreement", score.neighbour_agreement);
}

template <class Visit>
void ForFields(BoxCounts& boxes, Visit visit) {
  visit("kept", boxes.kept);
  visit("lost", boxes.lost);
  visit("invented", boxes.invented);
}

template <class Visit>
void ForFields(AnnotationScore& score, Visit visit) {
  visit("map", score.map);
  visit("map50", score.map50);
  visit("numbering", score.numbering);
  visit("miou", score.miou);
}

template <class Visit>
void ForFields(SamplePicture& picture, Visit visit) {
  visit("caption", picture.caption);
  visit("float_png", picture.float_png);
  visit("int8_png", picture.int8_png);
}

template <class Visit>
void ForFields(Fidelity& fidelity, Visit visit) {
  visit("samples", fidelity.samples);
  visit("sqnr_db", fidelity.sqnr_db);
  visit("agreement", fidelity.agreement);
  visit("outputs", fidelity.outputs);
  visit("boxes", fidelity.boxes);
  visit("map", fidelity.map);
  visit("mask_iou", fidelity.mask_iou);
  visit("edit_distance", fidelity.edit_distance);
}

template <class Visit>
void ForFields(Accuracy& accuracy, Visit visit) {
  visit("top1", accuracy.top1);
  visit("top5", accuracy.top5);
}

template <class Visit>
void ForFields(Evaluation& evaluation, Visit visit) {
  visit("samples", evaluation.samples);
  visit("accuracy", evaluation.accuracy);
  visit("reference_accuracy", evaluation.reference_accuracy);
  visit("fidelity", evaluation.fidelity);
  visit("annotated", evaluation.annotated);
  visit("reference_annotated", evaluation.reference_annotated);
}

template <class Visit>
void ForFields(LayerReport& layer, Visit visit) {
  visit("name", layer.name);
  visit("op", layer.op);
  visit("origins", layer.origins);
  visit("quantized", layer.quantized);
  visit("reason", layer.reason);
  visit("dtype", layer.dtype);
  visit("range", layer.range);
  visit("clipped_share", layer.clipped_share);
  visit("own_sqnr_db", layer.own_sqnr_db);
  visit("output_sqnr_db", layer.output_sqnr_db);
  visit("multiplies", layer.multiplies);
  visit("histogram", layer.histogram);
  visit("observed", layer.observed);
}

template <class Visit>
void ForFields(StepReport& step, Visit visit) {
  visit("name", step.name);
  visit("kept", step.kept);
  visit("sqnr_db", step.sqnr_db);
  visit("slowdown", step.slowdown);
}

template <class Visit>
void ForFields(Report& report, Visit visit) {
  visit("calib_mode", report.calib_mode);
  visit("calibration_samples", report.calibration_samples);
  visit("data", report.data);
  visit("fidelity", report.fidelity);
  visit("int8_share", report.int8_share);
  visit("steps", report.steps);
  visit("layers", report.layers);
  visit("warnings", report.warnings);
  visit("onnx_fidelity", report.onnx_fidelity);
  visit("onnx_loss_db", report.onnx_loss_db);
  visit("needs_vnni", report.needs_vnni);
}

template <class T>
concept Struct = requires(T& value) { ForFields(value, nullptr); };
template <class T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;
template <class T>
concept List = std::is_same_v<T, std::vector<typename T::value_type>>;

template <class T>
Json Write(T& value) {
  if constexpr (Struct<T>) {
    Json object = Json::object();
    ForFields(value, [&](const char* key, auto& field) { object[key] = Write(field); });
    return object;
  } else if constexpr (Optional<T>) {
    return value ? Write(*value) : Json();
  } else if constexpr (List<T>) {
    Json array = Json::array();
    for (auto& entry : value) array.push_back(Write(entry));
    return array;
  } else if constexpr (std::is_same_v<T, DType>) {
    return ToString(value);
  } else {
    return value;
  }
}

template <class T>
void Read(const Json& json, T& value) {
  if constexpr (Struct<T>) {
    ForFields(value, [&](const char* key, auto& field) {
      // An older report lacks the figures that came after it.
      if (!Optional<std::remove_reference_t<decltype(field)>> || json.contains(key)) {
        Read(json.at(key), field);
      }
    });
  } else if constexpr (Optional<T>) {
    if (!json.is_null()) Read(json, *(value = typename T::value_type()));
  } else if constexpr (List<T>) {
    for (const Json& entry : json.get_ref<const Json::array_t&>())
      Read(entry, value.emplace_back());
  } else if constexpr (std::is_same_v<T, DType>) {
    value = ParseDType(json.get<std::string>());
  } else {
    OCTAVO_REQUIRE((!std::is_same_v<T, int64_t>) || json.is_number_integer(),
                   "a count is no integer");
    json.get_to(value);
  }
}

/// ASCII only, so that no name can steer a terminal.
template <class T>
std::string Dump(T value) {
  return Write(value).dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace

std::string ToJson(const Report& report) { return Dump(report); }
std::string ToJson(const Evaluation& evaluation) { return Dump(evaluation); }

Report ReportFromJson(std::string_view text) {
  Report report;
  WithContext("the model's report is damaged", [&] { Read(Json::parse(text), report); });
  return report;
}

std::string PicturesToJson(const std::vector<SamplePicture>& pictures) { return Dump(pictures); }

std::vector<SamplePicture> PicturesFromJson(std::string_view text) {
  std::vector<SamplePicture> pictures;
  WithContext("the model's pictures are damaged", [&] { Read(Json::parse(text), pictures); });
  return pictures;
}

}  // namespace octavo
