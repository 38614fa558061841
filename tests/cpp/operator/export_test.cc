// Writes each operator as ONNX, and reads it back. tests/peers gives the same files to ONNX's
// checker and to ONNX Runtime.

#include <cstdlib>
#include <set>
#include <sstream>

#include "api/builtin_operators.h"
#include "core/file.h"
#include "formats/onnx/onnx.h"
#include "octavo/files.h"
#include "octavo/session.h"
#include "octavo/tensor_files.h"
#include "operator/specimen.h"

namespace octavo {
namespace {

Tensor Longs(const Shape& values) { return Tensor({std::ssize(values)}, values); }
Tensor Reals(const Shape& shape, const std::vector<float>& values) { return {shape, values}; }

/// Rows of (class, score, four corners) that overlap often, with ties and empty boxes among them.
Tensor Detections() {
  Tensor rows = RandomFloats({2, 2, 24, 6}, 7, 0, 1);
  for (float* row = rows.values<float>().data(); row != &rows.values<float>().back() + 1;
       row += 6) {
    row[0] = std::floor(row[0] * 3);
    row[1] = std::round(row[1] * 8) / 8;
    row[4] += 0.7F;
    row[5] += 0.7F;
  }
  return rows;
}

/// The operators that declare nothing, and settings that are written in a way of their own.
std::vector<RecordCase> ExportCases() {
  const CaseInput map = {2, 3, 5, 7};
  const Tensor codes = RandomCodes(DType::kUInt8, {4, 4}, 1);
  const Tensor zero = RandomCodes(DType::kUInt8, {}, 2);
  const Tensor anchors = Detections().Reshaped({1, 144, 4});
  const Tensor gaps = Reals({2, 2}, {2, NAN, 3, 5});
  const std::vector<CaseInput> heads = {{2, 4, 144}, {2, 576}, anchors};
  // clang-format off
  std::vector<RecordCase> cases = {
      {"shape_array size_array _contrib_arange_like onnx_DynamicQuantizeLinear onnx_NonZero", {map}},
      {"_zeros _ones", {}, {{"shape", "(2, 3)"}}},
      {"_full", {}, {{"shape", "(2, 3)"}, {"value", "4"}}},
      {"_arange", {}, {{"start", "1"}, {"stop", "7"}}},
      {"onnx_Range", {Reals({}, {1}), Reals({}, {7}), Reals({}, {2})}},
      {"onnx_MatMulInteger", {codes, codes, zero, zero}},
      {"onnx_MaxPoolIndices", {map}, {{"kernel", "(2, 2)"}}},
      {"onnx_ScatterND", {{3, 2}, Longs({2, 0}).Reshaped({2, 1}), {2, 2}}},
      {"onnx_TopK", {map, Longs({3})}},
      {"onnx_Unique", {Longs({3, 1, 3, 2})}},
      {"onnx_NonMaxSuppression", {anchors, {1, 2, 144}, Longs({9}), Reals({1}, {0.3F})}},
      {"gamma", {Reals({6}, {-2.5F, -2, 0.25F, 1, 3.5F, 4})}},
      {"nansum nanprod", {gaps}, {{"axis", "1"}}},
      {"one_hot", {Longs({-1, 0, 2, 3})}, {{"depth", "3"}, {"off_value", "2"}, {"dtype", "int8"}}},
      {"topk", {map}, {{"k", "2"}, {"ret_typ", "mask"}, {"axis", "2"}}},
      {"topk", {map}, {{"k", "9"}, {"ret_typ", "mask"}, {"axis", "None"}}},
      {"Reshape", {map}, {{"shape", "(0, -1)"}}},
      {"Reshape", {map}, {{"shape", "(0, -3, -1, 1)"}}},
      {"Reshape", {map}, {{"shape", "(-1, 0)"}, {"reverse", "1"}}},
      {"Deconvolution", {{2, 16, 2, 3, 2}}, {{"kernel", "(2, 2, 3)"}, {"stride", "(2, 2, 2)"}, {"pad", "(0, 0, 2)"}, {"num_filter", "16"}}},
      {"_contrib_AdaptiveAvgPooling2D", {map}, {{"output_size", "(8, 3)"}}},
      {"_contrib_BilinearResize2D", {map}, {{"height", "6"}, {"width", "1"}, {"align_corners", "0"}}},
      {"onnx_Resize", {map, Reals({2}, {0.7F, 1.5F})}, {{"axes", "(2, 3)"}, {"mode", "linear"}, {"coordinate_transformation_mode", "align_corners"}}},
      {"_contrib_ROIAlign", {{2, 8, 5, 7}, Reals({2, 5}, {1, 0, 1, 5, 4, -1, 0, 0, 2, 2})}, {{"pooled_size", "(2, 2)"}, {"spatial_scale", "1"}, {"position_sensitive", "1"}}},
      {"_contrib_MultiBoxPrior", {map}, {{"sizes", "(0.5, 0.2)"}, {"ratios", "(2, 1, 0.5)"}, {"clip", "1"}}},
      {"_contrib_MultiBoxPrior", {map}, {{"steps", "(0.1, 0.2)"}, {"offsets", "(0.3, 0.6)"}}},
      {"_contrib_box_nms", {Detections()}, {{"overlap_thresh", "0.3"}, {"id_index", "0"}, {"background_id", "1"}}},
      {"_contrib_box_nms", {Detections()}, {{"topk", "9"}, {"valid_thresh", "0.25"}, {"id_index", "0"}, {"force_suppress", "1"}}},
      {"_contrib_box_nms", {Detections()}, {{"overlap_thresh", "0.2"}, {"in_format", "center"}}},
      {"_contrib_box_nms", {Detections()}, {{"overlap_thresh", "-1"}, {"id_index", "0"}, {"out_format", "center"}}},
      {"_contrib_box_nms", {Detections()}, {{"valid_thresh", "2"}, {"id_index", "0"}}},
      {"_contrib_box_iou", {{3, 4}, anchors}, {{"format", "center"}}},
      {"_contrib_box_decode", {{2, 144, 4}, anchors}, {{"std1", "0.5"}, {"clip", "0.2"}, {"format", "corner"}}},
      {"_contrib_MultiBoxDetection", heads, {{"threshold", "0.5"}, {"nms_threshold", "0.3"}}},
      {"_contrib_MultiBoxDetection", heads, {{"nms_topk", "40"}, {"force_suppress", "1"}, {"clip", "0"}}},
      {"_contrib_MultiBoxDetection", heads, {{"threshold", "0.7"}, {"nms_threshold", "0"}}},
  };
  for (const char* rounding : {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}) {
    for (const Tensor& target : {Reals({3}, {1, 2, 0.6F}), Longs({3, 8, 3})}) {
      cases.push_back({"onnx_Resize", {map, target}, {{"axes", "(1, 2, 3)"}, {"nearest_mode", rounding}, {"coordinate_transformation_mode", "tf_half_pixel_for_nn"}}});
    }
  }
  // clang-format on
  std::ranges::move(RecordCases(), std::back_inserter(cases));
  return cases;
}

/// A model round one node. It takes and gives real numbers where the node has codes.
class Wrapped {
 public:
  Wrapped(Specimen& specimen, const RecordCase& given) {
    NodeSpec spec = specimen.node->spec();
    for (int slot = 0; slot < std::ssize(spec.inputs); ++slot) {
      spec.inputs[slot] = MakeConstant(NameOf(spec.inputs[slot]), specimen.inputs[slot]);
    }
    for (int slot = 0; slot < std::ssize(spec.inputs); ++slot) {
      const bool is_argument =
          slot > 0 && slot < std::ssize(given.inputs) && given.inputs[slot].constant;
      if (specimen.IsData(slot) && !is_argument) Feed(specimen, slot, spec.inputs);
    }
    spec.output_names.clear();
    std::vector<Value> results = OutputsOf(MakeNode(std::move(spec)));
    if (WritesRange(*specimen.node)) results = {Operators().Apply("dequantize", "real", results)};
    graph = std::make_shared<const Graph>(NameOutputs(results));
  }

  std::shared_ptr<const Graph> graph;
  TensorMap feeds;

 private:
  void Feed(const Specimen& specimen, int slot, std::vector<Value>& inputs) {
    const std::string name = NameOf(inputs[slot]);
    const DType dtype = specimen.inputs[slot].dtype();
    const int low = Is8Bit(dtype) ? RangeSlotOf(*specimen.node, slot) : -1;
    feeds[name] = low < 0 ? specimen.inputs[slot] : specimen.RealInput(slot);
    inputs[slot] = MakeVariable(name, {{"__dtype__", ToString(feeds[name].dtype())}});
    if (low < 0) return;
    const Value codes = Operators().Apply(
        "quantize_v2", name + "_codes", {inputs[slot]},
        {{"out_type", ToString(dtype)}, {"min_calib_range", "-1"}, {"max_calib_range", "1"}});
    inputs[slot] = codes;
    inputs[low] = {codes.node, 1};
    inputs[low + 1] = {codes.node, 2};
  }
};

/// The feeds with a batch of zero, if the node's first axis is one.
std::optional<TensorMap> EmptyFeeds(Specimen& specimen, TensorMap feeds) {
  const std::vector<AxisLink> links = AxesOf(specimen.facts());
  const auto link = std::ranges::find_if(
      links, [](const AxisLink& each) { return each.output == 0 && each.axis == 0; });
  // A Resize's sizes may fix the batch.
  const Attributes& attributes = specimen.node->attributes();
  const bool is_fixed = specimen.node->Is("onnx_Resize") && attributes.at("axes").starts_with("(0");
  if (link == links.end() || is_fixed) return std::nullopt;
  for (size_t slot = 0; slot < link->input_axes.size(); ++slot) {
    if (!link->input_axes[slot]) continue;
    const auto feed = feeds.find(specimen.node->slots()[slot].name);
    if (feed == feeds.end()) return std::nullopt;
    Shape shape = feed->second.shape();
    shape[*link->input_axes[slot]] = 0;
    feed->second = Tensor(feed->second.dtype(), shape);
  }
  return feeds;
}

void CheckWritten(const Wrapped& wrapped, const TensorMap& feeds, bool is_open, double tolerance,
                  const std::string& name) {
  SCOPED_TRACE(name);
  ShapeMap shapes;
  for (const auto& [input, tensor] : feeds) {
    shapes[input] = is_open ? Shape(tensor.rank(), kUnknownDim) : tensor.shape();
  }
  const std::vector<Tensor> expected = Session(Model(wrapped.graph), {.threads = 1}).Run(feeds);
  const std::string bytes = WriteOnnx(*wrapped.graph, Operators(), shapes);
  if (const char* folder = std::getenv("OCTAVO_WRITTEN_CASES")) {
    TensorMap tensors = feeds;
    for (size_t i = 0; i < expected.size(); ++i) tensors[Cat("expected", i)] = expected[i];
    tensors["tolerance"] = Tensor({}, std::vector{tolerance});
    WriteFile(Cat(folder, '/', name, ".onnx"), bytes);
    WriteTensors(Cat(folder, '/', name, ".npz"), tensors);
  }
  const std::vector<Tensor> actual = Session(LoadFromMemory(bytes), {.threads = 1}).Run(feeds);
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    EXPECT_TRUE(Near(actual[i].As(DType::kFloat32), expected[i].As(DType::kFloat32), tolerance));
  }
}

void CheckCase(const Operator& op, const RecordCase& given, const std::string& name) {
  Specimen specimen(op, given);
  const Wrapped wrapped(specimen, given);
  CheckWritten(wrapped, wrapped.feeds, false, specimen.tolerance(), name + "-fixed");
  try {
    CheckWritten(wrapped, wrapped.feeds, true, specimen.tolerance(), name + "-open");
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("--input-shape") == std::string_view::npos) throw;
    return;
  }
  if (const std::optional<TensorMap> empty = EmptyFeeds(specimen, wrapped.feeds)) {
    CheckWritten(wrapped, *empty, true, 0, name + "-empty");
  }
}

TEST(Export, EveryOperatorIsWrittenAsOnnxAndReadBack) {
  // No one node shows these. The Python suite exports models with them, and with control flow.
  std::set<std::string> tried = {"_require", "onnx_Random"};
  int number = 0;
  for (const RecordCase& given : ExportCases()) {
    std::istringstream names(given.ops);
    for (std::string name; names >> name;) {
      const Operator& op = Operators().Get(name);
      tried.insert(op.name);
      EXPECT_NO_THROW(CheckCase(op, given, Cat(name, '-', number))) << name << '-' << number;
    }
    ++number;
  }
  for (const Operator* op : Operators().List()) {
    EXPECT_TRUE(op->control != Control::kNone || tried.contains(op->name))
        << op->name << " needs a case";
  }
}

}  // namespace
}  // namespace octavo
