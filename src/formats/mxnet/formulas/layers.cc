// Classic operators that are others under another name, or two in one.

#include "formats/mxnet/formulas/file_call.h"

namespace octavo::mxnet_io {

void AddLayerFormulas(FileFormulas& formulas) {
  formulas["_contrib_BatchNormWithReLU"] = [](FileCall& call) {
    Terms results = SameAs("BatchNorm")(call);
    results[0] = results[0].Apply("Activation", {}, {{"act_type", "relu"}});
    return results;
  };
  formulas["_rnn_param_concat"] = SameAs("Concat");
  formulas["_contrib_SparseEmbedding"] = SameAs("Embedding");
  // These differ from the plain operators only in their gradients.
  formulas["_contrib_round_ste"] = SameAs("round");
  formulas["_contrib_sign_ste"] = SameAs("sign");
  formulas["_contrib_gradientmultiplier"] = [](FileCall& call) {
    call.AllAttributes();
    return Terms{call.In()};
  };
}

}  // namespace octavo::mxnet_io
