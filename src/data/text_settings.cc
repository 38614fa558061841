#include "data/text_settings.h"

#include <nlohmann/json.hpp>

#include "core/check.h"

namespace octavo {

TextSettings TextSettingsFromJson(std::string_view json) {
  return WithContext("the model's text settings are damaged", [&] {
    const nlohmann::json fields = nlohmann::json::parse(json);
    return TextSettings{fields.at("max_length"), fields.at("pooling")};
  });
}

std::string ToString(const TextSettings& settings) {
  return Cat("at most ", settings.max_length, " tokens, ", settings.pooling, " pooling");
}

}  // namespace octavo
