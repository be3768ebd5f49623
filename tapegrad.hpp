#pragma once

#include <tapegrad/core/check/check.hpp>
#include <tapegrad/core/compile.hpp>
#include <tapegrad/core/files/data_dir.hpp>
#include <tapegrad/core/files/npy.hpp>
#include <tapegrad/core/random.hpp>
#include <tapegrad/core/threads.hpp>
#include <tapegrad/models/catalogue/check_model.hpp>
#include <tapegrad/models/layers/mlp.hpp>
#include <tapegrad/ops/all.hpp>
#include <tapegrad/optim/adam.hpp>
#include <tapegrad/optim/lbfgs.hpp>
#include <tapegrad/optim/levenberg_marquardt.hpp>
#include <tapegrad/optim/rmsprop.hpp>
#include <tapegrad/optim/sgd.hpp>
#include <tapegrad/optim/tune.hpp>
