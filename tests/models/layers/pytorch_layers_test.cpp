// Each layer against PyTorch, the checker, and loops derived by hand.
#include <support/modes.hpp>

#include <tapegrad/core/check/catch2.hpp>
#include <tapegrad/models/by_hand/convolution.hpp>
#include <tapegrad/models/by_hand/recurrent.hpp>

#include "support/layer_cases.hpp"

using tg::Tensor, tg::Var;
using Vars = std::vector<Var>;

TEST_CASE("layers have PyTorch's values, gradients and state dicts") {
  for (const tg::testing::LayerCase& each : tg::testing::layer_cases()) {
    tg::Module& layer = *each.layer;
    const Tensor point = each.expected.at("x");
    for (const Mode& mode : all_modes) {
      CAPTURE(each.name, mode.name());
      const double tolerance = mode.dtype == tg::f64 ? 1e-12 : 1e-4;
      const auto agrees = [&](const Tensor& ours, const Tensor& theirs) {
        CHECK(distance(ours.to(tg::f64), theirs, 1) < tolerance);
      };
      layer.load_state_dict(each.group("before."));
      const std::vector<Tensor> results = mode.run([&] {
        const Var x = point, y = layer(x), loss = sum(sin(y)), dx = grad(loss, x);
        const std::vector<tg::Parameter> weights = layer.parameters();
        for (std::size_t i = 0; const Var g : grad(loss, weights))
          weights[i].assign(weights[i] - g), ++i;
        return Vars{y, dx};
      });
      agrees(results[0], each.expected.at("y"));
      agrees(results[1], each.expected.at("dx"));
      tg::StateDict state = layer.state_dict();
      REQUIRE(state.size() == each.group("after.").size());
      for (const auto& [name, tensor] : each.group("after.")) agrees(state.at(name), tensor);
      for (const auto& [name, tensor] : each.group("before.")) {
        if (!name.starts_with("running")) state[name] = tensor;
      }
      layer.load_state_dict(state);
      agrees(layer.predict(point), each.expected.at("evaluated"));
    }
  }
}

TEST_CASE("layers pass the checker, to the third order") {
  tg::TensorFile own;  // for generate.py to load
  for (const tg::testing::LayerCase& each : tg::testing::layer_cases()) {
    CAPTURE(each.name);
    std::vector<tg::Parameter> inputs = each.layer->parameters();
    const Tensor given = each.expected.at("x");
    const bool is_index = each.name == "embedding";
    const tg::Parameter x(is_index ? given : tg::Random(1).normal(given.shape()));
    if (!is_index) inputs.push_back(x);
    CHECK_THAT(tg::check_gradients([&] { return sum(sin((*each.layer)(x))); }, inputs),
               tg::GradientsAgree());

    for (const auto& [name, tensor] : each.layer->state_dict())
      own.tensors[each.name + "/before." + name] = tensor;
    own.tensors[each.name + "/x"] = given;
    own.tensors[each.name + "/y"] = tg::compile([&](Var in) { return (*each.layer)(in); })(given);
  }
  if (const char* path = std::getenv("TAPEGRAD_SAVE_LAYERS")) save_safetensors(path, own);
}

TEST_CASE("a convolution and a recurrence have the gradients derived by hand") {
  tg::Random random(1);
  const Tensor image = random.normal({1, 1, 6, 6}), kernel = random.normal({1, 1, 3, 3}),
               goal = random.normal({1, 1, 4, 4});
  const Tensor u = random.uniform({3, 3}, -1, 1), a = random.normal({7, 3}),
               target = random.normal({7, 3});
  const auto conv =
      by_hand::convolution(image.to_vector(), 6, kernel.to_vector(), 3, goal.to_vector());
  const auto rnn = by_hand::recurrent(u.to_vector(), 3, a.to_vector(), target.to_vector());
  for (const bool compiled : {false, true}) {
    const auto results = Mode{compiled, tg::f64}.run([&] {
      const Vars x{image, kernel, u, a};
      const Var h = tg::scan([&](Var before, Var in) { return tanh(matmul(before, x[2]) + in); },
                             Tensor::zeros({3}), x[3]);
      return grad(half_sse(conv2d(x[0], x[1]), goal) + half_sse(h, target), x);
    });
    for (std::size_t i = 0; const auto& hand : {conv.image, conv.kernel, rnn.u, rnn.a})
      CHECK(distance(list(results[i++].to_vector()), list(hand)) < 1e-13);
  }
}

TEST_CASE("layers name the shape that they need") {
  const tg::Tape tape;
  const Var image = Tensor::zeros({1, 2, 4, 4}), rows = Tensor::zeros({3, 5});
  CHECK_THAT(error_of([&] { tg::Conv2d(3, 1, 2)(image); }),
             Has("channels on axis 1") && Has("pytorch_layers_test"));
  CHECK_THAT(error_of([&] { tg::Conv2d(2, 1, 5)(image); }), Has("does not fit"));
  CHECK_THAT(error_of([&] { pad(image, {SIZE_MAX, 1}); }), Has("a padding of -1"));
  CHECK_THAT(error_of([&] { pad(image, {1 << 30, 1 << 30}); }), Has("passes the limit"));
  CHECK_THAT(error_of([&] { tg::Conv2d(2, 1, 2, {.stride = 0})(image); }), Has("stride of 0"));
  CHECK_THAT(error_of([&] { max_pool2d(rows, 2); }), Has("[batch, channels, height, width]"));
  CHECK_THAT(error_of([&] { tg::Gru(5, 2)(rows); }), Has("[batch, time, 5]"));
  CHECK_THAT(error_of([&] { tg::BatchNorm{3}(rows); }), Has("[batch, 3, ...]"));
  CHECK_THAT(error_of([&] { tg::LayerNorm{1}(rows); }), Has("does not end in 1"));
  CHECK_THAT(error_of([&] { tg::Embedding(2, 2)(list({2})); }), Has("from 0 to 1"));
  CHECK_THAT(error_of([&] { tg::MultiheadAttention(5, 2); }), Has("cannot share"));
  CHECK_THAT(error_of([&] { attention(rows, image, rows); }), Has("do not fit"));
}
