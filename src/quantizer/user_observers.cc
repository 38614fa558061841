#include "quantizer/user_observers.h"

#include <utility>
#include <vector>

#include "affine/observers/encoding.h"
#include "calibration/running.h"
#include "core/check.h"

namespace octavo {

void UserObservers::Observe(std::span<const Sample> samples) {
  if (!options_.observer) return;
  for (const Sample& sample : samples) {
    if (!executor_) MakeObservers(sample);
    if (observers_.empty()) return;
    std::vector<std::pair<affine::Observer*, Tensor>> seen;
    executor_->Run(sample.inputs, [&](const LiveValue& live) {
      const auto observer = observers_.find(NameOf(live.value));
      if (observer != observers_.end()) seen.emplace_back(observer->second.get(), PlainCopy(live));
    });
    for (const auto& [observer, value] : seen) observer->Observe(value);
  }
}

std::map<std::string, Encoding> UserObservers::Encodings() const {
  std::map<std::string, Encoding> encodings;
  for (const auto& [name, observer] : observers_) {
    try {
      encodings[name] = ObservedEncoding(*observer);
    } catch (const Error&) {
      RethrowWithContext("the observer of " + Quote(name));
    }
  }
  return encodings;
}

void UserObservers::MakeObservers(const Sample& first) {
  executor_.emplace(fused_, SampleOptions(/*observable=*/true));
  PlanOptions options = quantizer_.plan_options;
  options.input_shapes = InputShapes(fused_, first);
  for (const RangeGroup& group : PlanQuantization(fused_, *quantizer_.registry, options).groups) {
    if (!group.calibrated) continue;
    for (const Value& source : group.sources) {
      if (std::shared_ptr<affine::Observer> observer = options_.observer(NameOf(source))) {
        observers_.emplace(NameOf(source), std::move(observer));
      }
    }
  }
}

}  // namespace octavo
