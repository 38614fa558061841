#pragma once

#include <any>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "graph/attributes.h"
#include "graph/operator.h"

namespace octavo {

/// Declares the fields of a parameter struct to dmlc's parameter manager. Fields are read with
/// ParseAttribute, because dmlc's own number parsing is inexact and follows the locale.
///
///   struct ClipParams {
///     float a_min = 0;  // An initializer is the default.
///     void Declare(Fields& fields) { fields.Optional("a_min", a_min, "The lower bound."); }
///     void Check() const;  // If there is one, it runs after parsing.
///   };
class Fields {
 public:
  explicit Fields(const void* object);

  template <class T>
  void Required(const char* name, T& field, const char* doc) {
    Add({.name = name, .type = TypeName(field), .doc = doc}, &field, Reader<T>());
  }
  template <class T>
  void Optional(const char* name, T& field, const char* doc) {
    Add({.name = name,
         .type = TypeName(field),
         .default_value = FormatAttribute(field),
         .doc = doc},
        &field, Reader<T>());
  }
  /// An enum whose values count from 0 in the order of `names`.
  template <class Enum>
  void Choice(const char* name, Enum& field, std::vector<std::string> names, const char* doc,
              bool required = false) {
    AddChoice(
        name, &field, std::move(names), required ? -1 : static_cast<int>(field), doc,
        [](void* target, int index) { *static_cast<Enum*>(target) = static_cast<Enum>(index); });
  }
  /// A field of a type of its own, which `parse` reads from text. By default the text is empty.
  template <class T>
  void Parsed(const char* name, T& field, T (*parse)(std::string_view), const char* doc) {
    Add({.name = name, .type = "str", .default_value = "", .doc = doc}, &field,
        [parse](const std::string& text, void* target) { *static_cast<T*>(target) = parse(text); });
  }
  /// Keys that files carry and inference has no use for, such as "workspace".
  void Ignored(const std::vector<std::string>& names);

  const std::vector<ParameterInfo>& infos() const;
  /// Sets the fields of another object of the declared type.
  void Read(const Attributes& attributes, void* object) const;

 private:
  using ReadFunction = std::function<void(const std::string&, void*)>;
  template <class T>
  static auto Reader() -> void (*)(const std::string&, void*) {
    return [](const std::string& text, void* target) {
      ParseAttribute(text, *static_cast<T*>(target));
    };
  }
  static std::string TypeName(int64_t /*field*/) { return "int"; }
  static std::string TypeName(double /*field*/) { return "float"; }
  static std::string TypeName(bool /*field*/) { return "bool"; }
  static std::string TypeName(DType /*field*/) { return "str"; }
  static std::string TypeName(const std::string& /*field*/) { return "str"; }
  static std::string TypeName(const Shape& /*field*/) { return "ints"; }
  static std::string TypeName(const std::vector<float>& /*field*/) { return "floats"; }
  static std::string TypeName(const OptionalInts& /*field*/) { return "optional ints"; }
  template <class T>
  static std::string TypeName(const std::optional<T>& /*field*/) {
    return TypeName(T{}) + "?";
  }

  void Add(ParameterInfo info, void* field, ReadFunction read);
  void AddChoice(const char* name, void* field, std::vector<std::string> names, int default_index,
                 const char* doc, void (*assign)(void*, int));

  struct Manager;
  std::shared_ptr<Manager> manager_;
};

template <class Params>
ParameterSet ParametersOf() {
  Params defaults;
  Fields fields(&defaults);
  defaults.Declare(fields);
  return {fields.infos(), [fields](const Attributes& attributes) -> std::any {
            Params params;
            fields.Read(attributes, &params);
            if constexpr (requires { params.Check(); }) params.Check();
            return params;
          }};
}

}  // namespace octavo
