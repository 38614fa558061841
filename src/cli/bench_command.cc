#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <random>

#include "cli/layer_table.h"
#include "cli/model_inputs.h"
#include "cli/progress_bar.h"
#include "cli/python_helpers.h"
#include "cli/terminal.h"

namespace octavo::cli {
namespace {

/// The models take turns this often, so that a busy spell of the machine falls on both.
constexpr int kRounds = 10;
constexpr int kMaxProfileRepeats = 50;

struct Subject {
  std::string path;
  Session session;
  /// Includes compiling.
  double first_seconds = 0;
  /// Of each later run, sorted at the end.
  std::vector<double> seconds;
  Profile profile;

  double Quantile(double share) const {
    return seconds[static_cast<size_t>(share * static_cast<double>(seconds.size()))];
  }
  double median() const { return Quantile(0.5); }
};

double TimeRun(const Session& session, const TensorMap& inputs) {
  const auto start = std::chrono::steady_clock::now();
  session.Run(inputs);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Floats are random. Integers are 0, which is a valid index.
TensorMap MakeInputs(const Model& model, const ShapeMap& shapes) {
  std::minstd_rand random;
  std::uniform_real_distribution<float> uniform(0, 1);
  TensorMap inputs;
  for (const ValueSummary& input : model.inputs()) {
    if (!shapes.contains(input.name)) {
      throw Error("the shape of input '" + input.name + "' is open; give it with --input-shape");
    }
    Tensor tensor(DType::kFloat32, shapes.at(input.name));
    for (float& value : tensor.values<float>()) value = uniform(random);
    inputs[input.name] = tensor.As(input.dtype);
  }
  return inputs;
}

double TimeFirstRun(const Subject& subject, const TensorMap& inputs) {
  try {
    return TimeRun(subject.session, inputs);
  } catch (const Error& error) {
    throw Error(subject.path + ": " + error.what() +
                " (--image-shape or --input-shape sets the input)");
  }
}

void Measure(const Arguments& arguments, const TensorMap& inputs, std::vector<Subject>& subjects) {
  const ProgressCallback progress = MakeProgressBar(arguments.quiet);
  for (Subject& subject : subjects) subject.first_seconds = TimeFirstRun(subject, inputs);
  for (int round = 1; round <= kRounds; ++round) {
    progress("Timing", round - 1, kRounds);
    for (Subject& subject : subjects) {
      std::vector<double>& seconds = subject.seconds;
      double spent = std::accumulate(seconds.begin(), seconds.end(), 0.0);
      while (arguments.num_batches ? std::ssize(seconds) * kRounds < *arguments.num_batches * round
                                   : spent * kRounds < arguments.seconds * round) {
        spent += seconds.emplace_back(TimeRun(subject.session, inputs));
      }
    }
  }
  for (Subject& subject : subjects) {
    std::ranges::sort(subject.seconds);
    const int repeats =
        arguments.profile ? std::min<int>(subject.seconds.size(), kMaxProfileRepeats) : 1;
    subject.profile = subject.session.RunProfiled(inputs, repeats);
  }
}

class BenchReport {
 public:
  BenchReport(const std::vector<Subject>& subjects, const ShapeMap& shapes, int64_t batch_size,
              bool profile)
      : subjects_(subjects),
        shapes_(shapes),
        batch_size_(static_cast<double>(batch_size)),
        threads_(subjects[0].session.threads()) {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    peak_bytes_ = usage.ru_maxrss * 1024;
    const Profile& last = subjects.back().profile;
    if (profile) peak_ = MeasurePeak(threads_, last.working_bytes + last.packed_weight_bytes);
  }

  void Print() const {
    for (size_t i = 0; peak_ && i < subjects_.size(); ++i) {
      PrintLine(subjects_[i].path);
      Layers(subjects_[i]).Print();
      PrintLine();
    }
    std::vector<std::vector<std::string>> rows = {{"Model", "Median ms", "Best", "90%", "First",
                                                   "Samples/s", "Packed weights",
                                                   "Working memory"}};
    for (const Subject& subject : subjects_) {
      const auto ms = [](double seconds) { return Format("%.3f", seconds * 1e3); };
      rows.push_back({subject.path, ms(subject.median()), ms(subject.Quantile(0)),
                      ms(subject.Quantile(0.9)), ms(subject.first_seconds),
                      Format("%.1f", batch_size_ / subject.median()),
                      Megabytes(static_cast<double>(subject.profile.packed_weight_bytes)),
                      Megabytes(static_cast<double>(subject.profile.working_bytes))});
    }
    PrintTable(rows, "lrrrrrrr");
    std::vector<std::string> facts;
    for (const auto& [name, shape] : shapes_) facts.push_back(name + " " + ToString(shape));
    facts.push_back(Plural(threads_, "thread"));
    facts.push_back("peak memory of the process " + Megabytes(static_cast<double>(peak_bytes_)));
    PrintLine(Join(facts));
    if (peak_) {
      PrintLine(Format("Peak: %.0f", peak_->float32 / 1e9) +
                Format(" billion multiplies a second in float32, %.0f in INT8", peak_->int8 / 1e9) +
                Format(", and %.0f GB of memory", peak_->bytes / 1e9));
    }
    if (subjects_.size() == 2)
      PrintLine(subjects_[1].path + Format(" is %.2fx as fast", SpeedUp()));
  }

  Json ToJson() const {
    std::vector<Json> models;
    for (const Subject& subject : subjects_) {
      Json& json = models.emplace_back(Json{
          {"path", subject.path},
          {"quantized", subject.session.model().is_quantized()},
          {"runs", subject.seconds.size()},
          {"median_seconds", subject.median()},
          {"best_seconds", subject.Quantile(0)},
          {"p90_seconds", subject.Quantile(0.9)},
          {"first_seconds", subject.first_seconds},
          {"samples_per_second", batch_size_ / subject.median()},
          {"packed_weight_bytes", subject.profile.packed_weight_bytes},
          {"working_bytes", subject.profile.working_bytes},
      });
      if (peak_) Layers(subject).AddTo(json);
    }
    Json json = {{"input_shapes", shapes_},
                 {"threads", threads_},
                 {"peak_memory_bytes", peak_bytes_},
                 {"models", models}};
    if (subjects_.size() == 2) json["speed_up"] = SpeedUp();
    if (peak_) {
      json["peak_float32_multiplies"] = peak_->float32;
      json["peak_int8_multiplies"] = peak_->int8;
      json["peak_bytes_per_second"] = peak_->bytes;
    }
    return json;
  }

 private:
  double SpeedUp() const { return subjects_[0].median() / subjects_[1].median(); }

  LayerTable Layers(const Subject& subject) const {
    const Profile* baseline = nullptr;
    for (const Subject& other : subjects_) {
      if (subject.session.model().is_quantized() && !other.session.model().is_quantized()) {
        baseline = &other.profile;
      }
    }
    return {subject.profile, baseline, *peak_};
  }

  const std::vector<Subject>& subjects_;
  const ShapeMap& shapes_;
  double batch_size_;
  int threads_;
  int64_t peak_bytes_ = 0;
  std::optional<Peak> peak_;
};

}  // namespace

int BenchCommand(const Arguments& arguments) {
  if (arguments.seconds <= 0) throw UsageError("--seconds must be positive");
  std::vector<Model> models = {LoadModel(arguments.model, arguments.load)};
  std::vector<Subject> subjects = {{arguments.model, Session(models[0], arguments.session)}};
  if (!arguments.other_model.empty()) {
    models.push_back(LoadModel(arguments.other_model, {.outputs = arguments.load.outputs}));
    subjects.push_back({arguments.other_model, Session(models[1], arguments.session)});
  }
  const ShapeMap shapes = ChooseInputShapes(arguments, models, true);
  Measure(arguments, MakeInputs(models[0], shapes), subjects);

  const Shape first = shapes.empty() ? Shape{} : shapes.at(models[0].inputs()[0].name);
  const BenchReport report(subjects, shapes, first.empty() ? 1 : first[0], arguments.profile);
  if (arguments.json) {
    PrintJson(report.ToJson());
  } else {
    report.Print();
  }
  return kSuccess;
}

}  // namespace octavo::cli
