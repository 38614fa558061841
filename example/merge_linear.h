#pragma once

#include "octavo/model.h"

/// A user's pass. It merges two linear layers in a row into one, where that is less work.
octavo::Model MergeLinearLayers(const octavo::Model& model);
