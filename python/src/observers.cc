#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>

#include "bindings.h"
#include "octavo/affine.h"

namespace octavo::python {
namespace {

using affine::FakeQuantize;
using affine::HistogramObserver;
using affine::MinMaxObserver;
using affine::Observer;
using affine::ObserverOptions;
using affine::RecordingObserver;

using Pairs = std::vector<std::pair<float, int32_t>>;

/// An observer that is written in Python, behind octavo.affine._observer's adapter.
class PythonObserver : public Observer {
 public:
  PythonObserver(const ObserverOptions& options, std::optional<int> axis, nb::object adapter)
      : Observer(options), axis_(axis), adapter_(std::move(adapter)) {}

  void Observe(const Tensor& x) override {
    const Tensor copy = x.Clone();  // Python may keep it.
    WithGil([&] { adapter_.attr("observe")(copy); });
  }
  std::vector<QuantParams> CalculateQParams() const override {
    const Pairs pairs = WithGil([&] { return nb::cast<Pairs>(adapter_.attr("pairs")()); });
    std::vector<QuantParams> params;
    for (const auto& [scale, zero_point] : pairs) params.push_back({scale, zero_point});
    return params;
  }
  std::optional<int> axis() const override { return axis_; }
  TensorMap State() const override {
    return WithGil([&] { return nb::cast<TensorMap>(adapter_.attr("state")()); });
  }
  void LoadState(const TensorMap& state) override {
    WithGil([&] { adapter_.attr("load_state")(state); });
  }

 private:
  std::optional<int> axis_;
  nb::object adapter_;
};

/// Any of the four kinds.
class AnyMinMaxObserver : public MinMaxObserver {
 public:
  AnyMinMaxObserver(const ObserverOptions& options, std::optional<int> axis,
                    std::optional<float> averaging_constant)
      : MinMaxObserver(options, axis, averaging_constant) {}
};

Pairs ToPairs(const std::vector<QuantParams>& params) {
  Pairs pairs;
  for (const auto& [scale, zero_point] : params) pairs.emplace_back(scale, zero_point);
  return pairs;
}

std::pair<int32_t, int32_t> LimitsOf(const Observer& observer) {
  return {observer.limits().min, observer.limits().max};
}

void BindObserverOptions(nb::module_& module) {
  // The recorder stands for any observer here: the arithmetic is the base class's.
  nb::class_<ObserverOptions>(module, "ObserverOptions")
      .def(
          "__init__",
          [](ObserverOptions* options, DType dtype, bool symmetric, bool reduce_range,
             std::optional<affine::Limits> limits, float eps) {
            const auto scheme = symmetric ? affine::Scheme::kSymmetric : affine::Scheme::kAffine;
            new (options) ObserverOptions{dtype, scheme, reduce_range, limits, eps};
          },
          nb::arg("dtype"), nb::arg("symmetric"), nb::arg("reduce_range"), nb::arg("limits").none(),
          nb::arg("eps"))
      .def("limits_in_use",
           [](const ObserverOptions& options) { return LimitsOf(RecordingObserver(options)); })
      .def("qparams_for",
           [](const ObserverOptions& options, const std::vector<std::pair<float, float>>& ranges) {
             const RecordingObserver observer(options);
             std::vector<QuantParams> params;
             for (const auto& [min, max] : ranges)
               params.push_back(observer.QParamsFor({min, max}));
             return ToPairs(params);
           });
}

void BindFakeQuantize(nb::module_& module) {
  nb::class_<FakeQuantize>(module, "FakeQuantize")
      .def(nb::init<std::shared_ptr<Observer>, affine::RoundMode>())
      .def("forward",
           [](FakeQuantize& fake, const Tensor& x) { return WithoutGil([&] { return fake(x); }); })
      .def("forward_with_mask",
           [](FakeQuantize& fake, const Tensor& x) {
             const affine::Masked masked = WithoutGil([&] { return fake.WithMask(x); });
             return std::pair(masked.values, masked.mask);
           })
      .def("limits", [](const FakeQuantize& fake) { return LimitsOf(fake.observer()); })
      .def("params",
           [](const FakeQuantize& fake) {
             return std::pair(fake.params().scale, fake.params().zero_point);
           })
      .def_prop_rw("observer_enabled", &FakeQuantize::observer_enabled,
                   &FakeQuantize::EnableObserver)
      .def_prop_rw("fake_quant_enabled", &FakeQuantize::fake_quant_enabled,
                   &FakeQuantize::EnableFakeQuant)
      .def("state",
           [](const FakeQuantize& fake) { return WithoutGil([&] { return fake.State(); }); })
      .def("load_state", [](FakeQuantize& fake, const TensorMap& state) {
        WithoutGil([&] { fake.LoadState(state); });
      });
}

}  // namespace

void BindObservers(nb::module_& module) {
  BindObserverOptions(module);
  // Python calls these methods on the built-in observers only.
  nb::class_<Observer>(module, "Observer")
      .def("observe", &Observer::Observe, ReleaseGil())
      .def(
          "calculate_qparams",
          [](const Observer& observer) { return ToPairs(observer.CalculateQParams()); },
          ReleaseGil())
      .def("state", &Observer::State)
      .def("load_state", &Observer::LoadState);
  nb::class_<PythonObserver, Observer>(module, "PythonObserver")
      .def(nb::init<const ObserverOptions&, std::optional<int>, nb::object>(), nb::arg("options"),
           nb::arg("axis").none(), nb::arg("adapter"));
  nb::class_<AnyMinMaxObserver, Observer>(module, "MinMaxObserver")
      .def(nb::init<const ObserverOptions&, std::optional<int>, std::optional<float>>(),
           nb::arg("options"), nb::arg("axis").none(), nb::arg("averaging_constant").none())
      .def("ranges", &MinMaxObserver::ranges);
  nb::class_<HistogramObserver, Observer>(module, "HistogramObserver")
      .def(nb::init<const ObserverOptions&, int>())
      .def("range", &HistogramObserver::range)
      .def("infinities", &HistogramObserver::infinities);
  nb::class_<RecordingObserver, Observer>(module, "RecordingObserver")
      .def(nb::init<const ObserverOptions&>())
      .def("tensors", &RecordingObserver::tensors);
  BindFakeQuantize(module);
}

}  // namespace octavo::python
