#include "c_api/handles.h"
#include "octavo/files.h"
#include "octavo/session.h"

using octavo::c_api::CheckIndex;
using octavo::c_api::Create;
using octavo::c_api::Given;
using octavo::c_api::Guard;
using octavo::c_api::ViewTensors;

// NOLINTBEGIN(readability-identifier-naming): C's names.
struct octavo_session {
  octavo::Session session;
  std::vector<octavo::ValueSummary> inputs;
  std::vector<octavo::ValueSummary> outputs;
};

struct octavo_outputs {
  std::vector<octavo::Tensor> tensors;
  std::vector<octavo::ValueSummary> summaries;
};
// NOLINTEND(readability-identifier-naming)

namespace {

octavo_tensor DescribeValue(const std::vector<octavo::ValueSummary>& values, size_t index) {
  CheckIndex(index, values.size());
  const octavo::ValueSummary& value = values[index];
  return {value.name.c_str(), static_cast<int32_t>(value.dtype),
          value.shape ? static_cast<int32_t>(value.shape->size()) : -1,
          value.shape ? value.shape->data() : nullptr, nullptr};
}

std::string_view ContentsOf(const void* data, size_t size, const char* name) {
  return size == 0 ? std::string_view()
                   : std::string_view(static_cast<const char*>(Given(data, name)), size);
}

}  // namespace

octavo_status octavo_model_load(const char* path, octavo_model** model) {
  return Create(model, [&] { return octavo::Load(Given(path, "path")); });
}

octavo_status octavo_model_load_from_memory(const void* graph, size_t graph_size,
                                            const void* params, size_t params_size,
                                            octavo_model** model) {
  return Create(model, [&] {
    return octavo::LoadFromMemory(ContentsOf(graph, graph_size, "graph"),
                                  ContentsOf(params, params_size, "params"));
  });
}

octavo_status octavo_model_save(const octavo_model* model, const char* path) {
  return Guard([&] { octavo::Save(Given(model, "model")->model, Given(path, "path")); });
}

void octavo_model_free(octavo_model* model) { delete model; }

size_t octavo_model_num_inputs(const octavo_model* model) {
  return model != nullptr ? model->inputs.size() : 0;
}

size_t octavo_model_num_outputs(const octavo_model* model) {
  return model != nullptr ? model->outputs.size() : 0;
}

octavo_status octavo_model_input(const octavo_model* model, size_t index,
                                 octavo_tensor* description) {
  return Guard([&] {
    *Given(description, "description") = DescribeValue(Given(model, "model")->inputs, index);
  });
}

octavo_status octavo_model_output(const octavo_model* model, size_t index,
                                  octavo_tensor* description) {
  return Guard([&] {
    *Given(description, "description") = DescribeValue(Given(model, "model")->outputs, index);
  });
}

const char* octavo_model_report(const octavo_model* model) {
  return model != nullptr ? model->report.c_str() : "";
}

octavo_status octavo_session_create(const octavo_model* model, int threads,
                                    octavo_session** session) {
  return Create(session, [&] {
    return octavo_session{octavo::Session(Given(model, "model")->model, {.threads = threads}),
                          model->inputs, model->outputs};
  });
}

void octavo_session_free(octavo_session* session) { delete session; }

octavo_status octavo_session_run(const octavo_session* session, const octavo_tensor* inputs,
                                 size_t num_inputs, octavo_outputs** outputs) {
  return Create(outputs, [&] {
    std::vector<octavo::Tensor> views;
    ViewTensors(inputs, num_inputs, Given(session, "session")->inputs, "inputs", views);
    octavo::TensorMap named;
    for (size_t i = 0; i < views.size(); ++i) named[session->inputs[i].name] = views[i];
    return octavo_outputs{session->session.Run(named), session->outputs};
  });
}

octavo_status octavo_session_run_into(const octavo_session* session, const octavo_tensor* inputs,
                                      size_t num_inputs, const octavo_tensor* outputs,
                                      size_t num_outputs) {
  // Kept, since a tensor's shape takes memory. A call from inside a custom operator finds them
  // gone.
  thread_local std::vector<octavo::Tensor> kept[2];
  return Guard([&] {
    std::vector<octavo::Tensor> sources = std::move(kept[0]);
    std::vector<octavo::Tensor> results = std::move(kept[1]);
    ViewTensors(inputs, num_inputs, Given(session, "session")->inputs, "inputs", sources);
    ViewTensors(outputs, num_outputs, session->outputs, "outputs", results);
    session->session.RunInto(sources, results);
    kept[0] = std::move(sources);
    kept[1] = std::move(results);
  });
}

octavo_status octavo_outputs_get(const octavo_outputs* outputs, size_t index,
                                 octavo_tensor* tensor) {
  return Guard([&] {
    CheckIndex(index, Given(outputs, "outputs")->tensors.size());
    const octavo::Tensor& found = outputs->tensors[index];
    *Given(tensor, "tensor") = {outputs->summaries[index].name.c_str(),
                                static_cast<int32_t>(found.dtype()), found.rank(),
                                found.shape().data(), const_cast<void*>(found.data())};
  });
}

void octavo_outputs_free(octavo_outputs* outputs) { delete outputs; }
