#include <algorithm>
#include <string_view>

#include "c_api/handles.h"
#include "calibration/sample_reader.h"
#include "core/text.h"
#include "graph/attributes.h"
#include "octavo/quantize.h"

using octavo::c_api::Create;
using octavo::c_api::Given;
using octavo::c_api::Guard;
using octavo::c_api::InvalidArgument;

// NOLINTBEGIN(readability-identifier-naming): C's names.
struct octavo_calibration {
  octavo::Calibration calibration;
};

struct octavo_options {
  octavo::QuantizeOptions options;
};
// NOLINTEND(readability-identifier-naming)

namespace octavo::c_api {
namespace {

template <class Enum>
void Choose(Enum& field, const std::vector<std::string>& names, const std::string& text) {
  const auto found = std::ranges::find(names, text);
  if (found == names.end()) throw Error(Cat("it is one of ", Join(names), ", not ", Quote(text)));
  field = static_cast<Enum>(found - names.begin());
}

void SetOption(QuantizeOptions& options, std::string_view key, const std::string& text) {
  if (key == "calib_mode") {
    options.calib_mode = ParseCalibMode(text);
  } else if (key == "percentile") {
    options.percentile = ParseAttribute<double>(text);
  } else if (key == "quantize_mode") {
    Choose(options.quantize_mode, {"smart", "full"}, text);
  } else if (key == "quantized_dtype") {
    Choose(options.quantized_dtype, {"auto", "uint8", "int8"}, text);
  } else if (key == "target") {
    Choose(options.target, {"any", "vnni"}, text);
  } else if (key == "min_sqnr") {
    options.budget.min_sqnr = ParseAttribute<double>(text);
  } else if (key == "min_agreement") {
    options.budget.min_agreement = ParseAttribute<double>(text);
  } else if (key == "threads") {
    options.threads =
        static_cast<int>(std::clamp<int64_t>(ParseAttribute<int64_t>(text), -1, INT32_MAX));
  } else if (key == "excluded_sym_names") {
    options.excluded_sym_names.push_back(text);
  } else if (key == "excluded_op_names") {
    options.excluded_op_names.push_back(text);
  } else if (key == "exclude_after") {
    options.exclude_after.push_back(text);
  } else {
    throw Error("there is no such option");
  }
}

}  // namespace
}  // namespace octavo::c_api

octavo_status octavo_calibrate(const octavo_model* model, const octavo_tensor* inputs,
                               size_t num_inputs, octavo_calibration** calibration) {
  return Guard([&] {
    octavo_calibration*& held = *Given(calibration, "calibration");
    std::vector<octavo::Tensor> views;
    octavo::c_api::ViewTensors(inputs, num_inputs, Given(model, "model")->inputs, "inputs", views);
    octavo::TensorMap batch;
    for (size_t i = 0; i < views.size(); ++i) batch[model->inputs[i].name] = views[i];
    octavo::TensorSource source(batch);
    const octavo::Calibration more = octavo::Calibrate(model->model, source);
    if (held == nullptr) {
      held = new octavo_calibration{more};
    } else {
      held->calibration = held->calibration.Merge(more);
    }
  });
}

octavo_status octavo_calibration_load(const char* path, octavo_calibration** calibration) {
  return Create(calibration, [&] { return octavo::LoadCalibration(Given(path, "path")); });
}

octavo_status octavo_calibration_save(const octavo_calibration* calibration, const char* path) {
  return Guard([&] { Given(calibration, "calibration")->calibration.Save(Given(path, "path")); });
}

void octavo_calibration_free(octavo_calibration* calibration) { delete calibration; }

octavo_status octavo_options_create(octavo_options** options) {
  return Create(options, [] { return octavo::QuantizeOptions(); });
}

octavo_status octavo_options_set(octavo_options* options, const char* key, const char* value) {
  return Guard([&] {
    try {
      octavo::c_api::SetOption(Given(options, "options")->options, Given(key, "key"),
                               Given(value, "value"));
    } catch (const octavo::Error& error) {
      throw InvalidArgument(octavo::Cat("the option ", octavo::Quote(key), ": ", error.what()));
    }
  });
}

void octavo_options_free(octavo_options* options) { delete options; }

octavo_status octavo_quantize(const octavo_model* model, const octavo_calibration* calibration,
                              const octavo_options* options, octavo_model** quantized) {
  return Create(quantized, [&] {
    const octavo::Model& source = Given(model, "model")->model;
    const octavo::QuantizeOptions chosen =
        options != nullptr ? options->options : octavo::QuantizeOptions();
    return calibration != nullptr ? octavo::QuantizeModel(source, calibration->calibration, chosen)
                                  : octavo::QuantizeModel(source, chosen);
  });
}
