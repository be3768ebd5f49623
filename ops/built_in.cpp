// Compiles the kernels of every op that is marked TAPEGRAD_BUILT_IN.
#define TAPEGRAD_COMPILE_OPS
#include <tapegrad/core/plan/products.hpp>
#include <tapegrad/ops/all.hpp>
