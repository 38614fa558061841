#include <nanobind/stl/pair.h>
#include <nanobind/stl/unique_ptr.h>

#include "bindings.h"
#include "octavo/data_set.h"
#include "octavo/tensor_files.h"

namespace octavo::python {
namespace {

using PythonBatch = std::pair<TensorMap, std::optional<Tensor>>;

/// Batches from a Python function, which gives None at the end.
class PythonSource final : public DataSource {
 public:
  PythonSource(nb::callable next, int64_t size, std::map<std::string, std::string> metadata)
      : next_(std::move(next)), size_(size), metadata_(std::move(metadata)) {}

  std::optional<Batch> Next() override {
    return WithGil([&]() -> std::optional<Batch> {
      auto batch = nb::cast<std::optional<PythonBatch>>(next_());
      if (!batch) return std::nullopt;
      return Batch{std::move(batch->first), std::move(batch->second)};
    });
  }
  int64_t size() const override { return size_; }
  std::map<std::string, std::string> metadata() const override { return metadata_; }

 private:
  nb::callable next_;
  int64_t size_;
  std::map<std::string, std::string> metadata_;
};

std::optional<PythonBatch> NextCopy(DataSource& source) {
  const std::optional<Batch> batch = WithoutGil([&] { return source.Next(); });
  if (!batch) return std::nullopt;
  // A source may reuse its buffers.
  PythonBatch copy;
  for (const auto& [name, tensor] : batch->inputs) copy.first[name] = tensor.Clone();
  if (batch->labels) copy.second = batch->labels->Clone();
  return copy;
}

}  // namespace

void BindData(nb::module_& module) {
  nb::class_<DataSource>(module, "DataSource").def("next", &NextCopy);
  nb::class_<PythonSource, DataSource>(module, "PythonSource")
      .def(nb::init<nb::typed<nb::callable, nb::object()>, int64_t,
                    std::map<std::string, std::string>>());
  nb::class_<ImageSource, DataSource>(module, "ImageSource").def("skipped", &ImageSource::skipped);

  nb::class_<ReadOptions>(module, "ReadOptions")
      .def(nb::init<>())
      .def_rw("batch_size", &ReadOptions::batch_size)
      .def_rw("shuffle_seed", &ReadOptions::shuffle_seed)
      .def_rw("limit", &ReadOptions::limit)
      .def_rw("threads", &ReadOptions::threads);
  nb::class_<DataOptions>(module, "DataOptions")
      .def(nb::init<>())
      .def_ro("read", &DataOptions::read)
      .def_rw("reference", &DataOptions::reference)
      .def_rw("whole_input", &DataOptions::whole_input);
  module.def("is_tensor_file", &IsTensorFile);
  module.def("read_tensors", &ReadTensors, ReleaseGil());
  module.def("write_tensors", &WriteTensors, ReleaseGil());
  const nb::class_<DataSet, ImageSource> data_set(module, "DataSet");
  using Paths = const std::vector<std::string>&;
  module.def("open_data", nb::overload_cast<Paths, const Model&, const DataOptions&>(&OpenData),
             ReleaseGil());
  module.def("open_batches",
             nb::overload_cast<DataSource&, const Model&, const DataOptions&>(&OpenData),
             nb::keep_alive<0, 1>());

  nb::class_<Preprocess>(module, "Preprocess")
      .def("to_json", nb::overload_cast<const Preprocess&>(&ToJson))
      .def("scale_warning", &ScaleWarning)
      .def("describe", nb::overload_cast<const Preprocess&>(&ToString));
  module.attr("PREPROCESS_KEY") = kPreprocessKey;
  module.def("preprocess_from_json", &PreprocessFromJson);
  module.def("read_image", &ReadImage, ReleaseGil());
  module.def("preprocess_pixels", &PreprocessPixels, ReleaseGil());
  module.def("decode_image", [](const nb::bytes& bytes, const Preprocess& preprocess) {
    const std::string_view file = ViewBytes(bytes);
    return WithoutGil([&] { return DecodeImage(file, preprocess); });
  });

  nb::class_<ImageSet>(module, "ImageSet")
      .def("__init__",
           [](ImageSet* set, const std::string& path, const Preprocess& preprocess,
              const std::string& root, const std::string& class_names, bool skip_bad) {
             WithoutGil(
                 [&] { new (set) ImageSet(path, preprocess, {root, class_names, skip_bad}); });
           })
      .def("size", &ImageSet::size)
      .def("classes", &ImageSet::classes)
      .def("open", &ImageSet::Open);
}

}  // namespace octavo::python
