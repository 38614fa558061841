#include "cli/json.h"

#include <nlohmann/json.hpp>

#include "cli/terminal.h"

namespace octavo::cli {

Json::Json(const std::string& text)
    : text_(nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace)) {}

Json::Json(double value) : text_(nlohmann::json(value).dump()) {}

Json Json::Object(std::string text) {
  Json object;
  object.text_ = std::move(text);
  object.text_.erase(object.text_.rfind('}') + 1);
  return object;
}

Json& Json::Set(const std::string& key, const Json& value) {
  Append(Json(key).text_ + ":" + value.text_);
  return *this;
}

void Json::Append(const std::string& item) {
  const bool first = text_.size() == 2;
  text_.insert(text_.size() - 1, first ? item : "," + item);
}

void PrintJson(const Json& json) { Print(json.text() + "\n"); }

}  // namespace octavo::cli
