#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/json.h"
#include "cli/peak.h"
#include "octavo/session.h"

namespace octavo::cli {

/// Where one model's time goes.
class LayerTable {
 public:
  /// With a `baseline`, each layer is set beside the layers of that model which it stands for.
  LayerTable(const Profile& profile, const Profile* baseline, Peak peak);

  void Print() const;
  /// Adds "layers", "bound_share" and "warnings".
  void AddTo(Json& json) const;

 private:
  struct Row {
    LayerProfile layer;
    double time_share = 0;
    /// nullopt for a layer that does not multiply.
    std::optional<double> peak_share;
    std::optional<double> baseline_seconds;
    /// The time that its multiplies or its bytes must take, whichever is longer, over its own.
    std::optional<double> bound_share;
  };

  void MatchBaseline(const Profile& baseline);
  std::vector<std::string> Warnings() const;

  std::vector<Row> rows_;
  bool has_baseline_;
  /// Of the whole model.
  double bound_share_ = 0;
};

}  // namespace octavo::cli
