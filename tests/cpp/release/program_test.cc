// A program written against the headers of the release, commit 2bd494b. It names every public
// function, field and constant that they had, so it must compile and pass without an edit.

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <utility>

#include "octavo/affine.h"
#include "octavo/affine/batch_norm.h"
#include "octavo/affine/fake_quantize.h"
#include "octavo/affine/observer.h"
#include "octavo/affine/observers.h"
#include "octavo/affine/quantize.h"
#include "octavo/calibration.h"
#include "octavo/custom_operator.h"
#include "octavo/data_source.h"
#include "octavo/error.h"
#include "octavo/evaluate.h"
#include "octavo/export.h"
#include "octavo/files.h"
#include "octavo/image_set.h"
#include "octavo/model.h"
#include "octavo/octavo.h"
#include "octavo/ops.h"
#include "octavo/progress.h"
#include "octavo/quantize.h"
#include "octavo/read_options.h"
#include "octavo/report.h"
#include "octavo/session.h"
#include "octavo/simulate.h"
#include "octavo/symbol.h"
#include "octavo/tensor.h"
#include "octavo/tensor_files.h"

namespace {

using namespace octavo;  // NOLINT(google-build-using-namespace): as users' programs do.
using std::string;
using Strings = std::vector<string>;
using Texts = std::map<string, string>;

/// Compiles only if the expression still converts to the type that the release gave it.
template <class T>
void Is(const std::type_identity_t<T>& /*value*/) {}

// Designators must come in the order of the fields, so these hold both the names and the order.
[[maybe_unused]] void NamesEveryField(const Symbol& s, const Model& model, const Tensor& t) {
  const Shape d = {1};
  Is<Symbol>(Convolution(s, {.kernel = d,
                             .num_filter = 1,
                             .stride = d,
                             .dilate = d,
                             .pad = d,
                             .pad_end = d,
                             .num_group = 1,
                             .no_bias = true,
                             .weight = s,
                             .bias = s,
                             .name = ""}));
  Is<Symbol>(FullyConnected(
      s, {.num_hidden = 1, .no_bias = true, .flatten = true, .weight = s, .bias = s, .name = ""}));
  Is<Symbol>(BatchNorm(s, {.eps = 1,
                           .fix_gamma = true,
                           .axis = 1,
                           .gamma = s,
                           .beta = s,
                           .moving_mean = s,
                           .moving_var = s,
                           .name = ""}));
  Is<Symbol>(Pooling(s, {.kernel = d,
                         .pool_type = kMax,
                         .stride = d,
                         .pad = d,
                         .convention = kValid,
                         .global_pool = true,
                         .count_include_pad = true,
                         .name = ""}));
  Is<Symbol>(Activation(s, {.act_type = kRelu, .name = ""}));
  Is<Symbol>(LeakyReLU(s, {.act_type = kLeaky, .slope = 1, .gamma = s, .name = ""}));
  Is<Symbol>(Clip(s, {.a_min = 0, .a_max = 1, .name = ""}));
  Is<Symbol>(SoftmaxOutput(Dropout(Flatten(ElemwiseAdd(s, s + s, {.name = ""})))));
  Is<Symbol>(Concat({s, s}, {.dim = 1, .name = ""}));
  Is<Symbol>(Reshape(s, {.shape = d, .name = ""}));
  Is<Symbol>(Pad(s, {.pad_width = d, .mode = kConstant, .constant_value = 0, .name = ""}));
  Is<Symbol>(Softmax(s, {.axis = 1, .name = ""}));
  Is<Symbol>(Variable("", {.shape = d, .dtype = DType::kInt8}));
  Is<Symbol>(Call("", {s}, Attributes{}, {.name = "", .inputs = {{"", s}}}));
  Is<std::tuple<ConvolutionOptions, FullyConnectedOptions, BatchNormOptions, PoolingOptions,
                ActivationOptions, LeakyReLUOptions, ClipOptions, NameOption, ConcatOptions,
                ReshapeOptions, PadOptions, SoftmaxOptions, VariableOptions, CallOptions>>({});

  const Range range{.min = 0, .max = 1};
  const QuantParams params{.scale = 1, .zero_point = 0};
  const Preprocess preprocess{.shape = d,
                              .resize = 0,
                              .resize_mode = ResizeMode::kCrop,
                              .mean = {0},
                              .std = {1},
                              .bgr = true,
                              .channels_last = true,
                              .exif = true};
  const Budget budget{.min_sqnr = 1, .min_agreement = 1, .max_accuracy_drop = 1};
  const ProgressCallback progress = [](std::string_view, int64_t, int64_t) {};
  Is<Value>({.node = nullptr, .index = 0});
  Is<Inferred<Shape>>({.arguments = {d}, .outputs = {d}, .auxiliary_states = {d}});
  Is<Batch>({.inputs = {{"", t}}, .labels = t});
  Is<LoadOptions>({.params = "", .epoch = 1, .outputs = {""}});
  Is<CheckpointBytes>({.graph = "", .params = ""});
  Is<ImageSetOptions>({.root = "", .class_names = "", .skip_bad = true});
  Is<ReadOptions>({.batch_size = 1,
                   .shuffle_seed = 1,
                   .skip = 1,
                   .limit = 1,
                   .shard = 0,
                   .shards = 1,
                   .threads = 1});
  Is<CalibrateOptions>({.max_sample_bytes = 1, .threads = 1, .progress = progress});
  Is<EvaluateOptions>({.reference = model, .threads = 1, .progress = progress});
  Is<SessionOptions>(
      {.threads = 1, .kernels = Kernels::kFastest, .max_programs = 1, .pixels = preprocess});
  Is<QuantizeOptions>(
      {.calib_mode = CalibMode::kAuto,
       .percentile = 99,
       .excluded_sym_names = {""},
       .excluded_op_names = {""},
       .exclude_after = {""},
       .calib_layer = [](const string&) { return true; },
       .quantized_dtype = QuantizedDType::kAuto,
       .target = Target::kAnyX86,
       .budget = budget,
       .metric = [](const Model&) { return 1.0; },
       .observer = [](const string&) { return std::make_shared<affine::MinMaxObserver>(); },
       .threads = 1,
       .progress = progress});

  const ValueSummary value{
      .name = "", .dtype = DType::kInt8, .shape = d, .range = range, .quant_params = params};
  Is<NodeSummary>({.name = "",
                   .op = "",
                   .attributes = {},
                   .inputs = {""},
                   .outputs = {value},
                   .origins = {""},
                   .quantized = true,
                   .multiplies = 1});
  const LayerProfile timed{.name = "",
                           .op = "",
                           .kernel = "",
                           .origins = {""},
                           .quantized = true,
                           .multiplies = 1,
                           .seconds = 1};
  Is<Profile>({.layers = {timed}, .seconds = 1, .working_bytes = 1, .packed_weight_bytes = 1});
  const OutputScore score{
      .name = "", .sqnr_db = 1, .agreement = 1, .mean_cosine = 1, .worst_cosine = 1};
  const Fidelity fidelity{.samples = 1, .sqnr_db = 1, .agreement = 1, .outputs = {score}};
  const Accuracy accuracy{.top1 = 1, .top5 = 1};
  Is<Evaluation>(
      {.samples = 1, .accuracy = accuracy, .reference_accuracy = accuracy, .fidelity = fidelity});
  const LayerReport layer{.name = "",
                          .op = "",
                          .origins = {""},
                          .quantized = true,
                          .reason = "",
                          .dtype = DType::kInt8,
                          .range = range,
                          .clipped_share = 0,
                          .own_sqnr_db = 1,
                          .output_sqnr_db = 1,
                          .multiplies = 1,
                          .histogram = {1},
                          .observed = range};
  const StepReport step{.name = "", .kept = true, .sqnr_db = 1};
  Is<Report>({.calib_mode = "",
              .calibration_samples = 1,
              .data = Texts{},
              .fidelity = fidelity,
              .int8_share = 1,
              .steps = {step},
              .layers = {layer},
              .warnings = {""}});
  const ParameterInfo parameter{
      .name = "", .type = "", .choices = {""}, .default_value = "", .doc = ""};
  Is<OperatorInfo>({.name = "",
                    .aliases = {""},
                    .doc = "",
                    .inputs = {""},
                    .variadic = true,
                    .parameters = {parameter},
                    .has_int8_form = true});
  Is<QuantizedTensor>({.codes = t, .params = params});
}

[[maybe_unused]] void NamesEveryConstant() {
  using enum DType;
  Is<std::vector<DType>>({kFloat32, kFloat64, kFloat16, kBFloat16, kUInt8, kInt8, kUInt16, kInt16,
                          kUInt32, kInt32, kUInt64, kInt64, kBool, DTypeOf<float>()});
  Is<std::vector<PoolType>>({kMax, kAvg, kSum});
  Is<std::vector<PoolingConvention>>({kValid, kFull});
  Is<std::vector<ActType>>({kRelu, kSigmoid, kTanh, kSoftRelu, kSoftSign});
  Is<std::vector<LeakyType>>({kLeaky, kPrelu, kElu, kSelu, kGelu});
  Is<std::vector<PadMode>>({kConstant, kEdge, kReflect});
  Is<std::vector<ResizeMode>>(
      {ResizeMode::kCrop, ResizeMode::kStretch, ResizeMode::kLetterbox, ResizeMode::kNone});
  Is<std::vector<CalibMode>>({CalibMode::kAuto, CalibMode::kNone, CalibMode::kNaive,
                              CalibMode::kEntropy, CalibMode::kPercentile, CalibMode::kMse});
  Is<std::vector<QuantizedDType>>(
      {QuantizedDType::kAuto, QuantizedDType::kUInt8, QuantizedDType::kInt8});
  Is<std::vector<Target>>({Target::kAnyX86, Target::kVnni});
  Is<std::vector<Kernels>>({Kernels::kFastest, Kernels::kOneDnn});
  Is<std::vector<affine::Scheme>>({affine::Scheme::kAffine, affine::Scheme::kSymmetric});
  Is<std::vector<affine::RoundMode>>({affine::RoundMode::kHalfEven, affine::RoundMode::kHalfUp,
                                      affine::RoundMode::kHalfDown, affine::RoundMode::kStdRound});
  Is<int64_t>(kUnknownDim);
  Is<string>(kPreprocessKey);
}

[[maybe_unused]] void CallsEveryFunction(const Symbol& s, const Model& model, Tensor t,
                                         DataSource& data, const Parameters& parameters) {
  Is<size_t>(SizeOf(ParseDType(ToString(t.dtype()))) + t.size_bytes() + t.rank() + t.size());
  Is<string>(ToString(t.shape()));
  Is<Tensor>(Tensor::View(DType::kInt8, {1}, t.data(), nullptr).Clone().As(DType::kInt8));
  Is<Tensor>(Tensor::Uninitialized(DType::kInt8, {1}).Reshaped({1}).Slice(0, 1));
  Is<std::span<float>>(t.values<float>());
  Is<QuantParams>(ToQuantParams({0, 1}, DType::kUInt8));

  const NameScope scope("prefix_");
  Is<Symbol>(Group({Symbol(s.values())[0], s[s.name()].GetInternals(), LoadSymbol("")}));
  Is<size_t>(SymbolFromJson(ToJson(s)).size());
  Is<std::vector<Strings>>(
      {s.ListInputs(), s.ListArguments(), s.ListAuxiliaryStates(), s.ListOutputs()});
  Is<Inferred<DType>>(s.InferType({{"", DType::kInt8}}));
  Is<std::vector<OperatorInfo>>(ListOperators());
  Is<string>(parameters.Text(""));
  Is<double>(parameters.Int("") + parameters.Bool("") + parameters.Ints("")[0]);
  Is<float>(parameters.Floats("")[0]);

  Is<Model>(Model(model.symbol(), model.params()).WithMetadata("", "").WithOutputs({""}));
  Is<std::vector<std::vector<ValueSummary>>>({model.inputs(), model.outputs()});
  Is<Texts>(model.metadata());
  Is<std::vector<NodeSummary>>(model.Nodes(ShapeMap{}));
  Is<string>(model.ToDot({}));
  Is<Model>(SimulateQuantized(Load("", {})));

  const Session session(model);
  session.WarmUp({});
  Is<std::vector<Tensor>>(session.Run(TensorMap{}));
  Is<std::vector<Tensor>>(session.Run({{"a", t}, {"b", t}}));
  Is<TensorMap>(session.RunNamed({}));
  Is<Profile>(session.RunProfiled({}, session.threads()));
  Is<Model>(session.model());

  const Calibration calibration = Calibrate(model, data, {}).Merge(LoadCalibration(""));
  calibration.Save("");
  Is<std::map<string, Range>>(calibration.ranges());
  Is<std::vector<Model>>({QuantizeModel(model, data), QuantizeModel(model, t),
                          QuantizeModel(model, QuantizeOptions{})});
  Is<CalibMode>(ParseCalibMode(ToString(CalibMode::kMse)));
  const Evaluation evaluation = EvaluateModel(model, data);
  const Report report = ReportOf(model).value_or(Report{});
  Is<Strings>(MissedLimits(evaluation, {}));
  Is<Strings>(
      {ToText(evaluation), ToJson(evaluation), ToText(report), ToJson(report), ToHtml(report)});
  SaveReport(report, "");

  const ImageSet set("", PreprocessFromJson(ToJson(Preprocess{})), {});
  const std::unique_ptr<ImageSource> source = set.Open({});
  Is<std::vector<Strings>>({set.classes(), source->names(), source->skipped(), ReadClassNames("")});
  Is<std::tuple<int64_t, bool, string>>({set.size(), set.has_labels(), ToString(set.preprocess())});
  Is<ResizeMode>(ParseResizeMode(ToString(ResizeMode::kCrop)));
  Is<std::vector<Tensor>>({ReadImage("", {}), DecodeImage("", {})});
  WriteTensors("", ReadTensors(""));
  Is<std::unique_ptr<DataSource>>(OpenTensors("", {"data"}, {}));
}

[[maybe_unused]] void CallsEveryAffineFunction(const Tensor& t) {
  namespace a = affine;
  const a::Limits limits{.min = 0, .max = 1};
  const a::QParams params{.scale = t, .zero_point = t, .axis = 0};
  const a::RoundMode mode = a::RoundMode::kHalfUp;
  const a::ObserverOptions options{.dtype = DType::kInt8,
                                   .scheme = a::Scheme::kAffine,
                                   .reduce_range = true,
                                   .limits = limits,
                                   .eps = 1};
  Is<a::Masked>({.values = t, .mask = t});
  Is<a::Gradients>({.x = t, .scale = t, .zero_point = t});
  Is<Tensor>(a::FakeQuantizeAffine(t, a::QParams::PerTensor(1, 0), limits, mode));
  Is<a::Masked>(a::FakeQuantizeAffineMasked(t, params, limits, mode));
  Is<Tensor>(a::FakeQuantizeBackward(t, a::FakeQuantizeLearnable(t, params, limits)));
  Is<a::Gradients>(a::FakeQuantizeLearnableBackward(t, t, params, limits, 1));
  Is<a::Masked>(a::FakeQuantizeAmax(t, t,
                                    a::AmaxOptions{.num_bits = 8,
                                                   .is_unsigned = true,
                                                   .narrow_range = true,
                                                   .native = true,
                                                   .round_mode = mode}));

  a::FakeQuantize fake(std::make_shared<a::MovingAverageMinMaxObserver>(options, 1), mode);
  fake.EnableObserver(fake.observer_enabled());
  fake.EnableFakeQuant(fake.fake_quant_enabled());
  fake.LoadState(fake.State());
  Is<a::Masked>(fake.WithMask(fake(t)));
  Is<a::QParams>(fake.params());
  a::Observer& observer = fake.observer();
  observer.Observe(t);
  observer.LoadState(observer.State());
  Is<std::vector<QuantParams>>(observer.CalculateQParams());
  Is<std::tuple<std::optional<int>, a::ObserverOptions, DType, a::Limits, QuantParams>>(
      {observer.axis(), observer.options(), observer.dtype(), observer.limits(),
       observer.QParamsFor({0, 1})});
  Is<std::vector<Range>>(a::PerChannelMinMaxObserver(options, 1).ranges());
  Is<a::MinMaxObserver>(a::MovingAveragePerChannelMinMaxObserver(options, 1, 1));
  const a::HistogramObserver histogram(options, 16);
  Is<std::tuple<std::optional<Range>, std::vector<double>, int64_t>>(
      {histogram.range(), histogram.histogram(), histogram.infinities()});
  Is<std::vector<Tensor>>(a::RecordingObserver(options).tensors());

  const a::BatchNormLayer layer{
      .weight = t, .bias = t, .mean = t, .variance = t, .eps = 1, .relu = true};
  Is<a::QuantizedBatchNorm>({.layer = layer, .scale = 1, .zero_point = 0});
  Is<a::QuantizedTensor>({.codes = t, .params = params});
  Is<Tensor>(a::Dequantize(
      a::QuantizedBatchNorm::FromFloat(layer, observer)(a::Quantize(t, params, DType::kUInt8))));
}

const Tensor kSamples({4, 2}, std::vector<float>{0, 1, 1, 0, 0.5, 0.25, 1, 1});

/// Gives (x + 2y, 3x - y).
Model TwoByTwo() {
  const Symbol fc =
      FullyConnected(Variable("data"), {.num_hidden = 2, .no_bias = true, .name = "fc"});
  return {fc, {{"fc_weight", Tensor({2, 2}, std::vector<float>{1, 2, 3, -1})}}};
}

/// Overrides only what the release asked for.
class OneBatch : public DataSource {
 public:
  std::optional<Batch> Next() override {
    if (std::exchange(read_, true)) return std::nullopt;
    return Batch{{{"", kSamples}}, Tensor({4}, std::vector<int64_t>{0, 1, 1, 0})};
  }
  int64_t size() const override { return 4; }
  Texts metadata() const override { return {{"source", "four points"}}; }

 private:
  bool read_ = false;
};

class FixedObserver : public affine::Observer {
 public:
  void Observe(const Tensor& /*x*/) override {}
  std::vector<QuantParams> CalculateQParams() const override { return {QParamsFor({-4, 4})}; }
};

TEST(ReleasedProgram, CalibratesQuantizesSavesAndRuns) {
  const Model model = TwoByTwo();
  EXPECT_EQ(model.symbol().InferShape({{"data", {4, 2}}}).outputs[0], (Shape{4, 2}));
  const Calibration calibration = CalibrationFromBytes(Calibrate(model, kSamples).ToBytes());
  EXPECT_EQ(calibration.num_samples(), 4);
  const CheckpointBytes bytes = SaveToMemory(QuantizeModel(model, calibration));
  const string prefix = testing::TempDir() + "released" + std::to_string(getpid());
  const Strings files = Save(LoadFromMemory(bytes.graph, bytes.params), prefix);
  const Model int8 = Load(prefix);
  for (const string& file : files) EXPECT_TRUE(std::filesystem::remove(file));
  EXPECT_TRUE(int8.is_quantized());
  const Tensor output = Session(int8).Run(kSamples)[0];
  EXPECT_NEAR(output.values<float>()[0], 2, 0.05);
  EXPECT_NEAR(output.values<float>()[1], -1, 0.05);
  EXPECT_THROW(Load(prefix), Error);
}

TEST(ReleasedProgram, BringsItsOwnDataAndObserver) {
  OneBatch calibration_data;
  const Model int8 =
      QuantizeModel(TwoByTwo(), calibration_data,
                    {.observer = [](const string&) { return std::make_shared<FixedObserver>(); }});
  EXPECT_EQ(int8.metadata().at("source"), "four points");
  OneBatch data;
  EXPECT_EQ(EvaluateModel(int8, data).accuracy.value_or(Accuracy{}).top1, 1);
}

TEST(ReleasedProgram, RegistersAnOperator) {
  RegisterOperator({
      .name = "released_scale",
      .doc = "Multiplies by a factor.",
      .inputs = {"data"},
      .parameters = {{.name = "factor", .type = "float", .default_value = "2"}},
      .infer_shape = [](const Parameters&, const std::vector<Shape>& inputs) { return inputs[0]; },
      .run =
          [](const Parameters& parameters, const std::vector<Tensor>& inputs, Tensor& output) {
            for (int64_t i = 0; i < output.size(); ++i) {
              output.values<float>()[i] = inputs[0].values<float>()[i] * parameters.Float("factor");
            }
          },
      .run_quantized = std::function<void(const Parameters&, const std::vector<QuantizedTensor>&,
                                          QuantizedTensor&)>(),
  });
  const Model model(Call("released_scale", {Variable("data")}, {{"factor", "3"}}), {});
  EXPECT_EQ(Session(model).Run(kSamples)[0].values<float>()[1], 3);
}

}  // namespace
