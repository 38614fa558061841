#include "c_api/handles.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <new>
#include <span>
#include <utility>

#include "core/check.h"
#include "core/limits.h"
#include "octavo/report.h"

namespace {

/// Of a fixed size, since a failure may be for lack of memory.
thread_local std::array<char, 2048> last_error = {};

}  // namespace

const char* octavo_last_error() { return last_error.data(); }

octavo_model::octavo_model(octavo::Model given)
    : model(std::move(given)), inputs(model.inputs()), outputs(model.outputs()) {
  if (const auto found = octavo::ReportOf(model)) report = octavo::ToText(*found);
}

namespace octavo::c_api {
namespace {

static_assert(static_cast<int>(DType::kBool) == OCTAVO_BOOL &&
              static_cast<int>(DType::kUInt8) == OCTAVO_UINT8);

void ViewTensor(const octavo_tensor& given, const std::string& name, Tensor& view) {
  const auto require = [&](bool holds, const char* fault) {
    if (!holds) throw InvalidArgument(Cat("the tensor for ", Quote(name), " has ", fault));
  };
  require(given.dtype >= 0 && given.dtype <= OCTAVO_BOOL, "no valid dtype");
  require(given.rank >= 0 && given.rank <= kMaxRank && (given.rank == 0 || given.shape != nullptr),
          "no valid shape");
  const auto dtype = static_cast<DType>(given.dtype);
  const std::span shape(given.shape, given.rank);
  if (view.dtype() != dtype || !std::ranges::equal(shape, view.shape())) {
    view = Tensor::View(dtype, {shape.begin(), shape.end()}, nullptr);
  }
  require(given.data != nullptr || view.size() == 0, "no data");
  require(reinterpret_cast<uintptr_t>(given.data) % SizeOf(dtype) == 0,
          "data that is not aligned to its type");
  view.PointAt(given.data);
}

}  // namespace

octavo_status StatusOfFailure() noexcept {
  const auto note = [](octavo_status status, const char* message) {
    std::snprintf(last_error.data(), last_error.size(), "%s", message);
    return status;
  };
  try {
    throw;
  } catch (const InvalidArgument& error) {
    return note(OCTAVO_INVALID_ARGUMENT, error.what());
  } catch (const Error& error) {
    return note(OCTAVO_ERROR, error.what());
  } catch (const std::bad_alloc&) {
    return note(OCTAVO_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return note(OCTAVO_INTERNAL_ERROR, error.what());
  } catch (...) {
    return note(OCTAVO_INTERNAL_ERROR, "an unknown exception");
  }
}

void CheckIndex(size_t index, size_t count) {
  if (index >= count)
    throw InvalidArgument(Cat("there is nothing at index ", index, " of ", count));
}

void ViewTensors(const octavo_tensor* given, size_t count, const std::vector<ValueSummary>& wanted,
                 const char* side, std::vector<Tensor>& views) {
  OCTAVO_REQUIRE(count == wanted.size(), "the model has ", wanted.size(), ' ', side, ", not ",
                 count);
  const std::span tensors(count > 0 ? Given(given, side) : given, count);
  const bool by_name =
      std::ranges::any_of(tensors, [](const auto& each) { return each.name != nullptr; });
  views.resize(count);
  for (size_t i = 0; i < count; ++i) {
    const auto is_named = [&](const auto& each) {
      return each.name != nullptr && each.name == wanted[i].name;
    };
    const auto found = by_name ? std::ranges::find_if(tensors, is_named)
                               : tensors.begin() + static_cast<int64_t>(i);
    OCTAVO_REQUIRE(found != tensors.end(), "none of the ", side, " is named ",
                   Quote(wanted[i].name));
    ViewTensor(*found, wanted[i].name, views[i]);
  }
}

}  // namespace octavo::c_api
