#include "bindings.h"

NB_MODULE(_core, module) {
  namespace python = octavo::python;
  // Objects that outlive the interpreter's clean-up are no news to users.
  nanobind::set_leak_warnings(false);
  const nanobind::exception<octavo::Error> error(module, "Error");
  error.attr("__doc__") = "A mistake in a model, file or argument.";

  python::AwaitCallsAtExit();
  python::BindSymbol(module);
  python::BindModel(module);
  python::BindData(module);
  python::BindReport(module);
  python::BindAffine(module);
  python::BindObservers(module);
  python::BindQuantize(module);
  python::BindPasses(module);
}
