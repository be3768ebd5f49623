// explain_networks [convolution | time | attention]: backpropagation through each, from the tape.
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;
using tg::Var;

int main(int argc, char** argv) {
  tg::Random random(1);
  const auto data = [&](const char* name, const tg::Shape& shape) {
    return Var(random.normal(shape)).named(name);
  };

  const auto convolution = [&] {
    const Var y = conv2d(data("x", {1, 1, 5, 5}), data("K", {1, 1, 3, 3})).named("y");
    return half_sse(y, data("t", y.shape()));
  };
  const auto time = [&] {
    const Var u = data("U", {4, 4});
    const auto step = [&](Var h, Var x) { return tanh(matmul(h, u) + x); };
    const Var h = tg::scan(step, tg::broadcast_to(0, {1, 4}), data("x", {50, 1, 4})).named("h");
    return half_sse(h, data("y", h.shape()));
  };
  const auto attending = [&] {
    const Var q = data("Q", {5, 4}), k = data("K", {5, 4}), v = data("V", {5, 4});
    const Var y = attention(q, k, v).named("y");
    return half_sse(y, data("t", y.shape()));
  };

  const auto show = [&](std::string_view name, const std::function<Var()>& f,
                        std::vector<std::string> wrt) {
    if (argc < 2 || argv[1] == name) fmt::print("{}\n", tg::explain(f, {.wrt = std::move(wrt)}));
  };
  show("convolution", convolution, {"K", "x"});
  show("time", time, {"U", "x"});
  show("attention", attending, {"Q", "K", "V"});
}
