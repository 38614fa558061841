#include "cli/progress_bar.h"

#include <unistd.h>

#include <chrono>
#include <indicators/progress_bar.hpp>
#include <iostream>
#include <memory>
#include <optional>

namespace octavo::cli {
namespace {

namespace option = indicators::option;
using Clock = std::chrono::steady_clock;

constexpr auto kRedrawInterval = std::chrono::milliseconds(100);
constexpr int kWidth = 30;
constexpr const char* kWipeLine = "\r\033[K";

class ProgressBar {
 public:
  ProgressBar() = default;
  ~ProgressBar() { std::cerr << kWipeLine; }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void Update(std::string_view stage, int64_t done, int64_t total) {
    if (!bar_ || stage != stage_) {
      stage_ = stage;
      std::cerr << kWipeLine;
      bar_.emplace(option::BarWidth{kWidth}, option::PrefixText{stage_ + " "},
                   option::ShowElapsedTime{true}, option::Stream{std::cerr});
    } else if (Clock::now() < drawn_ + kRedrawInterval) {
      return;
    }
    drawn_ = Clock::now();
    const std::string count = std::to_string(done) + (total > 0 ? "/" + std::to_string(total) : "");
    bar_->set_option(option::PostfixText{count});
    // A full bar would end its line and stay.
    bar_->set_progress(total > 0 ? std::min<int64_t>(100 * done / total, 99) : 0);
  }

 private:
  std::string stage_;
  std::optional<indicators::ProgressBar> bar_;
  Clock::time_point drawn_;
};

}  // namespace

ProgressCallback MakeProgressBar(bool quiet) {
  if (quiet || isatty(STDERR_FILENO) == 0) return [](std::string_view, int64_t, int64_t) {};
  return
      [bar = std::make_shared<ProgressBar>()](std::string_view stage, int64_t done, int64_t total) {
        bar->Update(stage, done, total);
      };
}

}  // namespace octavo::cli
