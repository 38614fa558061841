#include "operator/parameters.h"

#include <dmlc/parameter.h>

#include <algorithm>

#include "core/check.h"

namespace octavo {
namespace {

/// A field that dmlc's manager sets through one of our readers.
class TextField final : public dmlc::parameter::FieldAccessEntry {
 public:
  TextField(const ParameterInfo& info, ptrdiff_t offset,
            std::function<void(const std::string&, void*)> read)
      : read_(std::move(read)) {
    key_ = info.name;
    type_ = info.type;
    description_ = info.doc;
    has_default_ = info.default_value.has_value();
    offset_ = offset;
  }

  /// The struct's initializer has set it already.
  void SetDefault(void* /*object*/) const override {
    OCTAVO_REQUIRE(has_default_, "the parameter '", key_, "' is required");
  }
  void Set(void* object, const std::string& text) const override {
    try {
      read_(text, GetRawPtr(object));
    } catch (const Error&) {
      RethrowWithContext(Cat("the parameter '", key_, "'"));
    }
  }
  std::string GetStringValue(void* /*object*/) const override { return {}; }
  dmlc::ParamFieldInfo GetFieldInfo() const override { return {key_, type_, type_, description_}; }

 private:
  void PrintDefaultValueString(std::ostream& /*out*/) const override {}

  std::function<void(const std::string&, void*)> read_;
};

}  // namespace

struct Fields::Manager {
  const void* declared_object;
  dmlc::parameter::ParamManager fields;
  std::vector<ParameterInfo> infos;
  std::vector<std::string> ignored;
};

Fields::Fields(const void* object) : manager_(std::make_shared<Manager>()) {
  manager_->declared_object = object;
}

void Fields::Add(ParameterInfo info, void* field, ReadFunction read) {
  const ptrdiff_t offset =
      static_cast<const char*>(field) - static_cast<const char*>(manager_->declared_object);
  OCTAVO_REQUIRE(manager_->fields.Find(info.name) == nullptr, "the parameter ", Quote(info.name),
                 " is declared twice");
  manager_->fields.AddEntry(info.name, new TextField(info, offset, std::move(read)));
  manager_->infos.push_back(std::move(info));
}

void Fields::AddChoice(const char* name, void* field, std::vector<std::string> names,
                       int default_index, const char* doc, void (*assign)(void*, int)) {
  ParameterInfo info{.name = name, .type = "str", .choices = names, .doc = doc};
  if (default_index >= 0) info.default_value = names.at(default_index);
  Add(std::move(info), field,
      [names = std::move(names), assign](const std::string& text, void* target) {
        const auto choice = std::ranges::find(names, text);
        OCTAVO_REQUIRE(choice != names.end(), "expected one of ", Join(names), ", got ",
                       Quote(text));
        assign(target, static_cast<int>(choice - names.begin()));
      });
}

void Fields::Ignored(const std::vector<std::string>& names) {
  manager_->ignored.insert(manager_->ignored.end(), names.begin(), names.end());
}

const std::vector<ParameterInfo>& Fields::infos() const { return manager_->infos; }

void Fields::Read(const Attributes& attributes, void* object) const {
  // A misspelt key is reported before the required one that it leaves unset.
  for (const auto& [key, text] : attributes) {
    if (manager_->fields.Find(key) != nullptr || IsAnnotation(key) ||
        std::ranges::count(manager_->ignored, key) > 0) {
      continue;
    }
    std::vector<std::string> known;
    for (const ParameterInfo& info : infos()) known.push_back(info.name);
    Fail("unknown parameter ", Quote(key), Suggestion(key, known));
  }
  manager_->fields.RunInit(object, attributes.begin(), attributes.end(), nullptr,
                           dmlc::parameter::kAllowUnknown);
}

}  // namespace octavo
