// The networks beyond the MLP. Each has a width, and takes rows of some length.
#pragma once

#include <tapegrad/tapegrad.hpp>

namespace networks {

namespace tg = tapegrad;
using Part = std::shared_ptr<tg::Module>;

constexpr std::size_t classes = 10, features = 8, letters = 65, heads = 4;

struct LeNet : tg::Module {
  Part first, second, head;
  LeNet(std::size_t width, std::size_t side, tg::Activation activation, tg::Dtype dtype)
      : f(std::move(activation)) {
    const std::size_t left = (side / 2 - 4) / 2;
    first = register_module("first", tg::Conv2d(1, width, 5, {.padding = 2, .dtype = dtype}));
    second = register_module("second", tg::Conv2d(width, 16, 5, {.dtype = dtype}));
    head = register_module("head", tg::Mlp({16 * left * left, 120, 84, classes}, f, {dtype}));
  }
  tg::Var forward(tg::Arg x) const override {
    const tg::Var small = max_pool2d(f((*second)(max_pool2d(f((*first)(x)), 2))), 2);
    return (*head)(reshape(small, {x.shape()[0], -1}));
  }
  tg::Activation f;
};

struct Gru : tg::Module {
  Part cells, head;
  Gru(std::size_t width, tg::Dtype dtype)
      : cells(register_module("cells", tg::Gru(features, width, {dtype}))),
        head(register_module("head", tg::Linear(width, classes, {dtype}))) {}
  tg::Var forward(tg::Arg x) const override { return (*head)(select((*cells)(x), 1, -1)); }
};

struct Block : tg::Module {
  Part before, attend, between, think;
  Block(std::size_t width, const tg::Activation& f, tg::Dtype dtype)
      : before(register_module("before", tg::LayerNorm(width, {dtype}))),
        attend(register_module("attend", tg::MultiheadAttention(width, heads, {true, dtype}))),
        between(register_module("between", tg::LayerNorm(width, {dtype}))),
        think(register_module("think", tg::Mlp({width, 4 * width, width}, f, {dtype}))) {}
  tg::Var forward(tg::Arg x) const override {
    const tg::Var h = x + (*attend)((*before)(x));
    return h + (*think)((*between)(h));
  }
};

struct Transformer : tg::Module {
  Part tokens, first, second, head;
  tg::Parameter places;
  Transformer(std::size_t width, std::size_t length, const tg::Activation& f, tg::Dtype dtype)
      : tokens(register_module("tokens", tg::Embedding(letters, width, {dtype}))),
        first(register_module("first", Block(width, f, dtype))),
        second(register_module("second", Block(width, f, dtype))),
        head(register_module("head", tg::Linear(width, letters, {dtype}))),
        places(register_parameter("places", tg::Random(0).normal({length, width}, dtype))) {}
  tg::Var forward(tg::Arg x) const override {
    return (*head)((*second)((*first)((*tokens)(x) + places)));
  }
};

}  // namespace networks
