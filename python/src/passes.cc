#include "guarded.h"
#include "octavo/pass.h"
#include "octavo/regression.h"

namespace octavo::python {
namespace {

using pass::Match;
using pass::Pattern;
using pass::View;

/// What takes a Model and a Symbol alike.
template <class Subject>
void BindPassesOf(nb::module_& module) {
  module.def("walk", nb::overload_cast<const Subject&, const ShapeMap&>(&pass::Walk), ReleaseGil());
  module.def("find", [](const Subject& subject, const Pattern& pattern, const ShapeMap& shapes) {
    return WithoutGil([&] { return pass::Find(subject, pattern, shapes); });
  });
  module.def("rewrite", [](const Subject& subject, const Pattern& pattern,
                           std::function<Symbol(Match)> replace, const ShapeMap& shapes) {
    const pass::Replacement guarded = Guarded(std::move(replace));
    return WithoutGil([&] { return pass::Rewrite(subject, pattern, guarded, shapes); });
  });
  module.def("fold", nb::overload_cast<const Subject&>(&pass::Fold), ReleaseGil());
  module.def("fuse", nb::overload_cast<const Subject&>(&pass::Fuse), ReleaseGil());
  module.def(
      "quantize_graph",
      nb::overload_cast<const Subject&, const QuantizeOptions&, const ShapeMap&>(&pass::Quantize),
      ReleaseGil());
  module.def("graph_text", [](const Subject& subject, const std::vector<std::string>& ignored) {
    return GraphText(subject, {ignored});
  });
  module.def("first_difference", [](const Subject& actual, const Subject& expected,
                                    const std::vector<std::string>& ignored) {
    return FirstDifference(actual, expected, {ignored});
  });
}

}  // namespace

void BindPasses(nb::module_& module) {
  nb::class_<View>(module, "View")
      .def("name", &View::name)
      .def("op", &View::op)
      .def("attributes", &View::attributes)
      .def("inputs", &View::inputs)
      .def("input", &View::input)
      .def("outputs", &View::outputs)
      .def("readers", &View::readers)
      .def("is_output", &View::is_output)
      .def("dtype", &View::dtype)
      .def("shape", &View::shape)
      .def("constant", &View::constant)
      .def("symbol", &View::symbol)
      .def("is_same", &View::operator==);
  nb::class_<Pattern>(module, "Pattern")
      .def(
          "__init__",
          [](Pattern* pattern, const std::string& op, const std::vector<Pattern>& inputs,
             const std::string& label, std::function<bool(View)> where, bool commutes) {
            new (pattern) Pattern{op, inputs, label, Guarded(std::move(where)), commutes};
          },
          nb::arg("op"), nb::arg("inputs"), nb::arg("label"), nb::arg("where").none(),
          nb::arg("commutes"));
  nb::class_<Match>(module, "Match")
      .def("root", [](const Match& match) { return match.root; })
      .def("labelled", [](const Match& match) { return match.labelled; });
  BindPassesOf<Model>(module);
  BindPassesOf<Symbol>(module);
  module.def("constant", [](const std::string& name, const Tensor& value) {
    return pass::Constant(name, value.Clone());
  });
  module.def("disagreement", &Disagreement, ReleaseGil());
}

}  // namespace octavo::python
