#include "cli/arguments.h"
#include "cli/flag_parser.h"
#include "cli/flag_values.h"

namespace octavo::cli {
namespace {

using Text = const std::string&;
using Take = std::function<void(Text)>;

constexpr int kMaxThreads = 1024;

Take Store(std::string& field) {
  return [&field](Text value) {
    if (value.empty()) throw Error("the value is empty");
    if (!field.empty()) throw Error("'" + value + "' would replace '" + field + "'");
    field = value;
  };
}

Take Append(std::vector<std::string>& field) {
  return [&field](Text value) { field.push_back(value); };
}

template <class Field>
Take Count(Field& field, int64_t least, int64_t most = INT32_MAX) {
  return [&field, least, most](Text value) { field = ParseCount(value, least, most); };
}

template <class Field, class Parse>
Take Parsed(Field& field, Parse parse) {
  return [&field, parse](Text value) { field = parse(value); };
}

/// `names` are in the order of the enumeration.
template <class Enum>
Take Choice(Enum& field, const std::vector<std::string>& names) {
  return [&field, names](Text value) {
    std::string all;
    for (size_t i = 0; i < names.size(); ++i) {
      if (names[i] == value) return void(field = static_cast<Enum>(i));
      all += (i == 0 ? "" : " or ") + names[i];
    }
    throw Error("expected " + all + ", not '" + value + "'");
  };
}

template <class Enum>
Take Choice(std::optional<Enum>& field, const std::vector<std::string>& names) {
  return [&field, names](Text value) { Choice(field.emplace(), names)(value); };
}

template <class Field>
Flag Switch(Text names, Text help, Field& field, bool value = true) {
  return {names, "", help, [&field, value](Text) { field = value; }, Flag::kSwitch};
}

std::vector<float> ParseChannelValues(Text text, bool positive) {
  const std::vector<float> values = ParseNumbers(text);
  if (values.size() != 1 && values.size() != 3) throw Error("expected 1 or 3 values, not " + text);
  for (const float value : values) {
    if (positive && value <= 0) throw Error("expected positive values, not " + text);
  }
  return values;
}

Shape ParseImageShape(Text text) {
  const Shape shape = ParseShape(text);
  if (shape.size() != 3) throw Error("expected channels,height,width, not " + text);
  return shape;
}

/// A flag of MXNet's scripts that has no work to do here. `harmless` is a value that may stay.
Flag Retired(Text name, Text advice, Flag::Kind kind = Flag::kOnce, Text harmless = "") {
  const auto refuse = [advice, harmless](Text value) {
    if (harmless.empty() || value != harmless) throw Error(advice);
  };
  return {name, "", "", refuse, kind};
}

FlagGroup MxnetFlags(Arguments& arguments) {
  return {
      "",
      {{"--symbol-file", "", "", Store(arguments.model)},
       {"--label-name", "", "", [](Text) {}},
       Retired("--model", "there is no model zoo; give PREFIX-symbol.json as the MODEL argument"),
       Retired("--no-pretrained",
               "nothing is downloaded; give PREFIX-symbol.json as the MODEL argument",
               Flag::kSwitch),
       Retired("--ctx", "Octavo runs on the CPU; use --ctx cpu or leave it out", Flag::kOnce,
               "cpu"),
       Retired("--data-layer-type",
               "inputs are float32 and the model quantizes them; choose the type with octavo "
               "quantize --quantized-dtype",
               Flag::kOnce, "float32"),
       Retired("--low-precision",
               "float16 and bfloat16 are not offered; use octavo quantize for INT8"),
       Retired("--benchmark", "use octavo bench", Flag::kSwitch),
       Retired("--enable-calib-quantize",
               "the input's range is always calibrated, unless --calib-mode is none"),
       Retired("--data-nthreads", "use --threads"),
       Retired("--shuffle-dataset",
               "a part of a data set is drawn at random unless you give --no-shuffle",
               Flag::kSwitch),
       Retired("--shuffle-chunk-seed", "use --shuffle-seed")}};
}

FlagGroup ModelFlags(Arguments& arguments) {
  return {
      "Model",
      {{"MODEL", "", "PREFIX-symbol.json, an ONNX file or hf://OWNER/NAME", Store(arguments.model)},
       {"--param-file", "FILE", "The checkpoint's weights, if not PREFIX-NNNN.params",
        Store(arguments.load.params)},
       {"--epoch", "N", "Chooses among several PREFIX-NNNN.params", Count(arguments.load.epoch, 0)},
       {"--output-name", "NAME", "Cuts the model at this value; repeat for more",
        Append(arguments.load.outputs), Flag::kRepeated}}};
}

Flag ImageShapeFlag(Arguments& arguments) {
  return {"--image-shape", "C,H,W", "One image as the model takes it; H,W,C for channels last",
          Parsed(arguments.image.shape, ParseImageShape)};
}

FlagGroup ImageGroup(Arguments& arguments) {
  PreprocessOverrides& image = arguments.image;
  return {"Images (by default, as saved with the model)",
          {ImageShapeFlag(arguments),
           {"--resize", "N", "Scales the shorter side to this first",
            Count(image.resize, 0, UINT16_MAX)},
           {"--resize-mode", "MODE", "crop (default), stretch, letterbox or none",
            Parsed(image.resize_mode, ParseResizeMode)},
           {"--interpolation", "FILTER", "bilinear (default) or bicubic",
            Choice(image.interpolation, {"bilinear", "bicubic"})},
           {"--fill", "LEVEL", "The grey round a letterbox, from 0 (default) to 255",
            Count(image.fill, 0, UINT8_MAX)},
           {"--rgb-mean", "R,G,B", "Subtracted from pixels of 0 to 255",
            [&image](Text value) { image.mean = ParseChannelValues(value, false); }},
           {"--rgb-std", "R,G,B", "Then divides them",
            [&image](Text value) { image.std = ParseChannelValues(value, true); }},
           Switch("--bgr", "Puts blue first", image.bgr),
           Switch("--rgb", "Puts red first (default)", image.bgr, false),
           Switch("--no-exif", "Ignores the rotation that a camera recorded", image.exif, false)}};
}

FlagGroup TextGroup(Arguments& arguments) {
  TextFlags& text = arguments.text;
  return {"Text, from a .txt, .tsv or .csv file (by default, as saved with the model)",
          {{"--tokenizer", "FILE", "A tokenizer.json, or its folder", Store(text.tokenizer)},
           {"--max-length", "N", "Cuts each text to this many tokens", Count(text.max_length, 1)},
           {"--pooling", "HOW", "For an Encoder: mean (default), cls, last, max or none",
            Store(text.pooling)},
           {"--text-column", "COLUMN", "By name, or counted from 1; give two for pairs",
            Append(text.columns), Flag::kRepeated},
           {"--label-column", "COLUMN", "Likewise", Store(text.label_column)}}};
}

Flag BatchSizeFlag(Arguments& arguments, Text help) {
  return {"--batch-size", "N", help, Count(arguments.batch_size, 1, 1 << 20)};
}

/// `set` and `batches` are the names of the two flags that differ between commands.
FlagGroup DataFlags(Arguments& arguments, Text set, Text batches) {
  const auto take_set = [&arguments](Text path) {
    arguments.data.push_back(path);
    arguments.is_data_set = true;
  };
  return {
      "Data",
      {{set, "PATH", "An image folder, a list, a .rec, or .npy, .npz or .safetensors", take_set,
        Flag::kRepeated},
       {"--image-root", "FOLDER", "Where a list's paths start, if not beside it",
        Store(arguments.image_set.root)},
       {"--labels", "FILE", "Class names, one a line", Store(arguments.image_set.class_names)},
       Switch("--skip-bad", "Leaves out images that cannot be read, and counts them",
              arguments.image_set.skip_bad),
       BatchSizeFlag(arguments, "Samples in a batch (32)"),
       {batches, "N", "Reads only this many batches, drawn at random",
        Count(arguments.num_batches, 1)},
       {"--num-skipped-batches", "N", "Leaves out this many first",
        Count(arguments.skipped_batches, 0)},
       {"--shuffle-seed", "N", "Chooses the draw (0)",
        Count(arguments.shuffle_seed, 0, UINT32_MAX)},
       Switch("--no-shuffle", "Takes batches from the start instead", arguments.shuffle, false)}};
}

/// For the commands that cut batches into samples.
FlagGroup WithSampleAxis(FlagGroup data, Arguments& arguments) {
  const auto take = [&arguments](Text value) {
    const auto [name, axis] = SplitName(value);
    std::optional<int>& stated = arguments.sampling.axes[name];
    if (axis != "none") stated = static_cast<int>(ParseCount(axis, 0));
  };
  data.flags.push_back({"--sample-axis", "NAME=AXIS",
                        "Where an input's samples lie, or none; repeat for more", take,
                        Flag::kRepeated});
  return data;
}

FlagGroup QuantizeFlags(Arguments& arguments) {
  QuantizeOptions& options = arguments.quantize;
  return {"Quantization",
          {{"--calibration", "FILE...", "Files from octavo calibrate, in place of data",
            Append(arguments.calibrations), Flag::kList},
           {"--calib-mode", "MODE",
            "auto (default), minmax (or naive), entropy, percentile, mse or none",
            Parsed(options.calib_mode, ParseCalibMode)},
           {"--percentile", "P", "For that mode (99.999)", Parsed(options.percentile, ParseNumber)},
           {"--quantized-dtype", "TYPE", "Of activations: auto (default), uint8 or int8",
            Choice(options.quantized_dtype, {"auto", "uint8", "int8"})},
           {"--quantize-mode", "MODE", "smart (default), or full for every operator that can be",
            Choice(options.quantize_mode, {"smart", "full"})},
           {"--target", "CPU", "any (default), or vnni for full 8-bit weights",
            Choice(options.target, {"any", "vnni"})},
           {"--exclude", "NAME...", "Keeps these nodes float; takes glob patterns",
            Append(options.excluded_sym_names), Flag::kList},
           {"--exclude-op", "OP...", "Keeps these operators float",
            Append(options.excluded_op_names), Flag::kList},
           {"--exclude-after", "NAME...", "Keeps float all that follows these values",
            Append(options.exclude_after), Flag::kList},
           Switch("--exclude-first-conv", "Keeps the first convolution float",
                  arguments.exclude_first_conv)}};
}

FlagGroup BudgetFlags(Arguments& arguments, Text title) {
  Budget& budget = arguments.budget;
  return {title,
          {{"--min-sqnr", "DB", "Of the worst output against float",
            Parsed(budget.min_sqnr, ParseNumber)},
           {"--min-agreement", "SHARE", "With float's top class: 0.99 or 99%",
            Parsed(budget.min_agreement, ParseShare)},
           {"--max-accuracy-drop", "SHARE", "In top-1; needs labels: 0.01 or 1%",
            Parsed(budget.max_accuracy_drop, ParseShare)},
           {"--min-map", "SHARE", "A detector's mAP against float's boxes",
            Parsed(budget.min_map, ParseShare)},
           {"--min-iou", "SHARE", "A segmenter's mean IoU with float's masks",
            Parsed(budget.min_iou, ParseShare)},
           {"--max-edit-distance", "SHARE", "A recognizer's edits for each of float's symbols",
            Parsed(budget.max_edit_distance, ParseShare)}}};
}

Flag InputShapeFlag(Arguments& arguments) {
  const auto take = [&arguments](Text value) {
    const auto [name, shape] = SplitName(value);
    arguments.input_shapes[name] = ParseShape(shape);
  };
  return {"--input-shape", "NAME=N,C,...", "An input's whole shape; repeat for more", take,
          Flag::kRepeated};
}

Flag DeclaredShapeFlag(Arguments& arguments) {
  const auto take = [&arguments](Text value) {
    const auto [name, shape] = SplitName(value);
    arguments.declared_shapes[name] = ParseOpenShape(shape);
  };
  return {"--input-shape", "NAME=N,3,...", "What an ONNX output declares; N leaves a size open",
          take, Flag::kRepeated};
}

Flag KernelsFlag(Arguments& arguments) {
  return {"--kernels", "WHICH", "fastest (default), or onednn for its primitives alone",
          Choice(arguments.session.kernels, {"fastest", "onednn"})};
}

Flag ShardFlag(Arguments& arguments) {
  const auto take = [&arguments](Text value) {
    const size_t slash = value.find('/');
    if (slash == std::string::npos) throw Error("expected I/N, such as 0/4, not " + value);
    arguments.shards = ParseCount(value.substr(slash + 1), 1);
    arguments.shard = ParseCount(value.substr(0, slash), 0, arguments.shards - 1);
  };
  return {"--shard", "I/N", "Reads only part I of N, counting from 0", take};
}

/// A command's own flags, then those that all have.
FlagGroup Options(Arguments& arguments, std::vector<Flag> flags) {
  flags.push_back({"--threads", "N", "How many to use (every core)",
                   Count(arguments.session.threads, 0, kMaxThreads)});
  flags.push_back(Switch("--json", "Prints one JSON object instead of text", arguments.json));
  flags.push_back(
      Switch("-q,--quiet", "Prints no progress, and no report unless as JSON", arguments.quiet));
  return {"OPTIONS", std::move(flags)};
}

std::vector<Command> DescribeCommands(Arguments& a) {
  const auto output = [&a](Text help) {
    return Flag{"-o,--output", "FILE", help, Store(a.output)};
  };
  const Flag model_output = output("PREFIX, PREFIX-symbol.json or NAME.onnx (required)");
  const Flag report = {"--report", "FILE", "Writes the report as .html, .json or .txt",
                       Store(a.report)};
  const FlagGroup calibration_data =
      WithSampleAxis(DataFlags(a, "--calib-dataset", "--num-calib-batches"), a);
  const FlagGroup inference_data = DataFlags(a, "--dataset", "--num-inference-batches");
  std::vector<Command> commands = {
      {"quantize",
       QuantizeCommand,
       "Calibrates, quantizes, saves, and prints the report",
       "net-symbol.json --calib-dataset photos --rgb-mean 123,117,104 -o int8",
       {Options(a, {model_output, report, DeclaredShapeFlag(a)}), calibration_data, ImageGroup(a),
        TextGroup(a), QuantizeFlags(a),
        BudgetFlags(a, "Budget (keeps the fewest layers float that meet it)")}},
      {"calibrate",
       CalibrateCommand,
       "Writes a calibration, or one shard of it, for quantize",
       "net.onnx --calib-dataset photos --shard 0/2 -o first.calib",
       {Options(a, {output("The calibration, NAME.calib (required)"), ShardFlag(a)}),
        calibration_data, ImageGroup(a), TextGroup(a)}},
      {"run",
       RunCommand,
       "Runs tensors or images, and prints or saves the outputs",
       "int8-symbol.json cat.jpg --labels synset.txt",
       {Options(a, {{"INPUT", "", "Images, image sets or tensor files", Append(a.data),
                     Flag::kRepeated},
                    {"--input", "NAME=FILE", "The same, for the input NAME; repeat for more",
                     Append(a.data), Flag::kRepeated},
                    output("The outputs, as .npz, .npy or .safetensors"),
                    {"--top", "N", "How many classes to print (5)", Count(a.top, 1)},
                    KernelsFlag(a)}),
        inference_data, ImageGroup(a)}},
      {"eval",
       EvalCommand,
       "Measures accuracy, and closeness to a reference",
       "int8-symbol.json --dataset val.lst --reference net-symbol.json",
       {Options(a,
                {{"--reference", "MODEL", "The model to compare with: as a rule, the float one",
                  Store(a.other_model)},
                 {"--reference-param-file", "FILE", "Its weights, if not PREFIX-NNNN.params",
                  Store(a.other_params)},
                 {"--annotations", "PATH", "COCO JSON, or a folder of YOLO text files or PNG masks",
                  Store(a.annotations)}}),
        WithSampleAxis(inference_data, a), ImageGroup(a), TextGroup(a),
        BudgetFlags(a, "Limits (exit status 1 if one is missed)")}},
      {"bench",
       BenchCommand,
       "Measures latency, throughput and memory",
       "net-symbol.json int8-symbol.json --profile",
       {Options(
           a,
           {{"INT8_MODEL", "", "A second model, to time beside the first", Store(a.other_model)},
            Switch("--profile", "Also gives each layer's time and kernel", a.profile),
            BatchSizeFlag(a, "Samples in a run (1)"),
            ImageShapeFlag(a),
            InputShapeFlag(a),
            {"--seconds", "S", "How long to time each model (2)", Parsed(a.seconds, ParseNumber)},
            {"--num-inference-batches", "N", "Times this many runs instead",
             Count(a.num_batches, 1)},
            KernelsFlag(a)})}},
      {"inspect",
       InspectCommand,
       "Lists the nodes, with shapes, types and ranges",
       "net-symbol.json --image-shape 3,224,224",
       {Options(a,
                {Switch("--dot", "Prints the graph for Graphviz instead", a.dot), report,
                 BatchSizeFlag(a, "For the shapes (1)"), ImageShapeFlag(a), InputShapeFlag(a)})}},
      {"convert",
       ConvertCommand,
       "Converts between checkpoint and ONNX",
       "int8-symbol.json -o int8.onnx",
       {Options(a, {model_output, DeclaredShapeFlag(a)}), ImageGroup(a)}},
  };
  for (Command& command : commands) {
    command.groups.insert(command.groups.begin(), ModelFlags(a));
    command.groups.push_back(MxnetFlags(a));
  }
  return commands;
}

}  // namespace

std::optional<Arguments> ParseCommandLine(int count, const char* const* words) {
  Arguments arguments;
  const std::vector<Command> commands = DescribeCommands(arguments);
  const Command* command = ParseFlags(commands, count, words);
  if (command == nullptr) return std::nullopt;
  if (arguments.model.empty()) {
    throw UsageError("MODEL is missing; see octavo " + command->name + " --help");
  }
  arguments.command = command->run;
  return arguments;
}

}  // namespace octavo::cli
