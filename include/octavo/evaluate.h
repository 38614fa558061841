#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "octavo/data_source.h"
#include "octavo/model.h"
#include "octavo/progress.h"

namespace octavo {

/// How close one output, or one part of a final Concat, is to the reference's. It is taken before
/// any softmax or non-maximum suppression, and leaves out padded tokens. Shares run from 0 to 1.
struct OutputScore {
  /// The value that was compared.
  std::string name;
  /// Signal over error, in dB, at most 200. A shift of all of a sample's logits is neither.
  double sqnr_db = 0;
  /// For class scores: the share of decisions with the reference's top class.
  std::optional<double> agreement;
  /// For one vector a sample, such as an embedding, or the mean of one for each token.
  std::optional<double> mean_cosine;
  std::optional<double> worst_cosine;
  /// For those too: the share of samples whose nearest other sample is the reference's.
  std::optional<double> neighbour_agreement;
};

/// Boxes with a score of 0.25 or more. One is kept if both models have it, in one class and with an
/// IoU of 0.5 or more.
struct BoxCounts {
  int64_t kept = 0;
  int64_t lost = 0;
  int64_t invented = 0;
};

struct Fidelity {
  int64_t samples = 0;
  /// Of the worst output.
  double sqnr_db = 0;
  std::optional<double> agreement;
  std::vector<OutputScore> outputs;

  /// For a detector. The mAP is COCO's, with the reference's boxes as the truth, if it has any.
  std::optional<BoxCounts> boxes;
  std::optional<double> map;
  /// For a segmenter: the mean IoU of its classes' masks with the reference's.
  std::optional<double> mask_iou;
  /// For a recognizer: the edits that lead to the reference's sequences, for each of their symbols.
  std::optional<double> edit_distance;
};

/// Against annotations, from 0 to 1.
struct AnnotationScore {
  /// COCO's mAP over IoUs from 0.5 to 0.95, and at 0.5 alone.
  std::optional<double> map;
  std::optional<double> map50;
  /// How the model's class numbers were read.
  std::optional<std::string> numbering;
  std::optional<double> miou;
};

/// The share of samples whose label is the first output's top class, or among its top five.
struct Accuracy {
  double top1 = 0;
  double top5 = 0;
};

struct Evaluation {
  int64_t samples = 0;
  /// If the data has labels and the model gives class scores.
  std::optional<Accuracy> accuracy;
  std::optional<Accuracy> reference_accuracy;
  /// If there is a reference.
  std::optional<Fidelity> fidelity;
  /// If there are annotations.
  std::optional<AnnotationScore> annotated;
  std::optional<AnnotationScore> reference_annotated;
};

/// Limits on what quantization may cost.
struct Budget {
  /// In dB, for the worst output.
  std::optional<double> min_sqnr;
  /// From 0 to 1.
  std::optional<double> min_agreement;
  /// In top-1 accuracy, or mAP or mIoU on annotations, so 0.01 is one point. Or in the units of
  /// QuantizeOptions::metric.
  std::optional<double> max_accuracy_drop;
  /// On Fidelity's `map`, `mask_iou` and `edit_distance`.
  std::optional<double> min_map;
  std::optional<double> min_iou;
  std::optional<double> max_edit_distance;

  bool operator==(const Budget&) const = default;
};

struct EvaluateOptions {
  /// The model to compare with: as a rule, the float one.
  std::optional<Model> reference;
  /// 0 takes every core.
  int threads = 0;
  ProgressCallback progress;
  Sampling sampling;
  /// For data that is image files: a COCO JSON file, or a folder with a YOLO text file or a PNG
  /// mask that is named after each image.
  std::string annotations;
};

/// Needs labels, annotations or a reference.
OCTAVO_API Evaluation EvaluateModel(const Model& model, DataSource& data,
                                    const EvaluateOptions& options = {});

/// One line for each limit that is missed. A limit that the evaluation cannot judge is an error.
OCTAVO_API std::vector<std::string> MissedLimits(const Evaluation& evaluation,
                                                 const Budget& budget);

/// Lines for a terminal, each ended by a newline.
OCTAVO_API std::string ToText(const Evaluation& evaluation);
/// One object, whose keys are the names of the fields.
OCTAVO_API std::string ToJson(const Evaluation& evaluation);

}  // namespace octavo
