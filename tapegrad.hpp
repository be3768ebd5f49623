#pragma once

#include <tapegrad/core/tensor.hpp>
