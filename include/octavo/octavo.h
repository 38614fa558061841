#pragma once

// The whole C++ API, but for the typed calls of octavo/op.h.

#include "octavo/affine.h"
#include "octavo/calibration.h"
#include "octavo/custom_operator.h"
#include "octavo/data_set.h"
#include "octavo/evaluate.h"
#include "octavo/files.h"
#include "octavo/image_set.h"
#include "octavo/model.h"
#include "octavo/ops.h"
#include "octavo/pass.h"
#include "octavo/quantize.h"
#include "octavo/regression.h"
#include "octavo/report.h"
#include "octavo/session.h"
#include "octavo/simulate.h"
#include "octavo/symbol.h"
#include "octavo/tensor.h"
#include "octavo/tensor_files.h"
