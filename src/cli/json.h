#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <vector>

namespace octavo::cli {

/// A JSON value, kept as its text.
class Json {
 public:
  // NOLINTBEGIN(google-explicit-constructor): a literal should read as the JSON that it makes.
  Json(const std::string& text);
  Json(bool value) : text_(value ? "true" : "false") {}
  Json(double value);
  template <class T>
    requires std::is_integral_v<T>
  Json(T value) : text_(std::to_string(value)) {}
  template <class T>
  Json(const std::optional<T>& value) : text_(value ? Json(*value).text_ : "null") {}
  template <class T>
  Json(const std::vector<T>& values) : text_("[]") {
    for (const T& value : values) Append(Json(value).text_);
  }
  // NOLINTEND(google-explicit-constructor)

  /// From the text of an object, such as the library's ToJson gives.
  static Json Object(std::string text = "{}");
  /// Adds a member to an object.
  Json& Set(const std::string& key, const Json& value);

  const std::string& text() const { return text_; }

 private:
  Json() = default;
  void Append(const std::string& item);

  std::string text_;
};

/// To standard output, on one line.
void PrintJson(const Json& json);

}  // namespace octavo::cli
