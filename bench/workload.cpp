// One training step of a network, through each interface.
#include "workload.hpp"

#include <sstream>

#include "networks.hpp"

namespace tg = tapegrad;

namespace {

struct Mish {
  static constexpr auto name = "mish";
  template <class V>
  static V value(V x) {
    return x * tanh(tg::Softplus::value(x));
  }
  static tg::Var vjp(tg::Var g, tg::Var /*y*/, tg::Var x) {
    const tg::Var t = tanh(softplus(x));
    return g * (t + x * sigmoid(x) * (1 - square(t)));
  }
};
const tg::NamedActivation mish{"mish", [](tg::Arg x) { return tg::elementwise<Mish>(x); }};

struct Workload {
  std::string name, kind, loss_name;
  tg::Recipe recipe;
  std::size_t batches = 0;

  explicit Workload(const std::string& description) {
    std::istringstream words(description);
    std::string sizes, dtype;
    words >> name >> sizes >> recipe.activation >> loss_name >> recipe.optimizer >> dtype >>
        recipe.batch >> batches;
    if (!words)
      tg::fail("'{}' is neither a flag nor a line like those of workloads.txt", description);
    const std::size_t numbers = sizes.find(':') + 1;
    kind = numbers > 0 ? sizes.substr(0, numbers - 1) : "mlp";
    recipe.set("hidden", sizes.substr(numbers));
    recipe.set("dtype", dtype);
    recipe.lr = recipe.optimizer == "sgd" ? 0.005 : 1e-3;
  }

  std::unique_ptr<tg::Module> network() const {
    using namespace networks;
    const tg::Activation f = tg::activation_named(recipe.activation);
    const std::size_t width = recipe.hidden[0], length = recipe.hidden[1];
    if (kind == "lenet") return std::make_unique<LeNet>(width, length, f, recipe.dtype);
    if (kind == "gru") return std::make_unique<Gru>(width, recipe.dtype);
    if (kind == "transformer") return std::make_unique<Transformer>(width, length, f, recipe.dtype);
    return std::make_unique<tg::Mlp>(recipe.hidden, f, tg::MlpOptions{.dtype = recipe.dtype});
  }
};

struct Training {
  const Workload& workload;
  const tg::Recipe& recipe = workload.recipe;
  std::unique_ptr<tg::Module> owned = workload.network();
  tg::Module& net = *owned;
  std::unique_ptr<tg::Optimizer> optimizer = tg::make_optimizer(recipe, net.parameters());
  bool classifies = workload.loss_name == "cross_entropy",
       curvature = workload.loss_name == "curvature";
  static tg::Var next_letter(tg::Arg logits, tg::Arg letters) {
    return cross_entropy_with(logits, letters, -1);
  }
  tg::Loss loss = workload.kind == "transformer"     ? next_letter
                  : classifies                       ? tg::cross_entropy
                  : workload.loss_name == "half_sse" ? tg::half_sse
                                                     : tg::mse;
  tg::Random random{0};

  tg::Tensor choices(const tg::Shape& shape, std::size_t count) {
    std::vector<double> chosen(shape.size());
    for (double& each : chosen) each = static_cast<double>(random.below(count));
    return {shape, chosen, recipe.dtype};
  }

  tg::Examples examples(std::size_t rows) {
    using namespace networks;
    const auto numbers = [&](const tg::Shape& s) { return random.uniform(s, 0, 1, recipe.dtype); };
    const std::size_t last = recipe.hidden.back();
    if (workload.kind == "lenet") return {numbers({rows, 1, last, last}), choices({rows}, classes)};
    if (workload.kind == "gru") return {numbers({rows, last, features}), choices({rows}, classes)};
    if (workload.kind == "transformer")
      return {choices({rows, last}, letters), choices({rows, last}, letters)};
    return {numbers({rows, recipe.hidden[0]}),
            classifies ? choices({rows}, last) : numbers({rows, last})};
  }

  tg::Var step(tg::Var x, tg::Var target) {
    tg::Var y = net(x);
    if (curvature) y = grad(sum(grad(sum(y), x)), x);
    const tg::Var value = loss(y, target);
    optimizer->minimize(value);
    return value;
  }

  template <class Step>
  void time(benchmark::State& state, Step step_on) {
    std::vector<tg::Examples> batches(workload.batches);
    for (tg::Examples& batch : batches) batch = examples(recipe.batch);
    step_on(batches[0]);
    for (auto _ : state) {
      for (const tg::Examples& batch : batches) benchmark::DoNotOptimize(step_on(batch));
    }
    count_steps(state, static_cast<double>(batches.size()));
  }
};

void compiled(benchmark::State& state, const Workload& workload) {
  Training training{workload};
  auto step = tg::compile([&](tg::Var x, tg::Var target) { return training.step(x, target); });
  training.time(state, [&](const tg::Examples& batch) { return step(batch.x, batch.y).item(); });
}

void eager(benchmark::State& state, const Workload& workload) {
  Training training{workload};
  training.time(state, [&](const tg::Examples& batch) {
    const tg::Tape tape{workload.recipe.dtype};
    return training.step(batch.x, batch.y).item();
  });
}

// The library's own loop, which the command uses. Each iteration is a whole run, with its set-up.
void fit(benchmark::State& state, const Workload& workload) {
  Training training{workload};
  const std::size_t batch = workload.recipe.batch, rows = workload.batches * batch;
  const tg::Examples examples = training.examples(rows);
  const std::size_t work = rows * workload.recipe.hidden[1] * workload.recipe.hidden[0] * 8;
  const std::size_t epochs = workload.kind == "mlp"
                                 ? std::clamp<std::size_t>(3'000'000'000 / work, 1, 500)
                                 : 200 / workload.batches + 1;
  for (auto _ : state)
    tg::fit(training.net, *training.optimizer, training.loss, examples,
            {.epochs = epochs, .batch = batch});
  count_steps(state, static_cast<double>(epochs * workload.batches));
}

// Recording and compiling, without running.
void plan(benchmark::State& state, const Workload& workload) {
  Training training{workload};
  const tg::Examples batch = training.examples(workload.recipe.batch);
  for (auto _ : state) {
    tg::Replay replay;
    replay.record(workload.recipe.dtype, std::array{tg::Argument{&batch.x}, tg::Argument{&batch.y}},
                  [&](std::span<const tg::Var> in, std::vector<tg::Var>& out) {
                    out.push_back(training.step(in[0], in[1]));
                  });
  }
}

}  // namespace

void register_workload(const std::string& description) {
  const Workload workload(description);
  const auto add = [&](const char* interface, auto function) {
    benchmark::RegisterBenchmark((workload.name + interface).c_str(), function, workload)
        ->UseRealTime();
  };
  add("/compiled", compiled);
  add("/eager", eager);
  if (workload.loss_name != "curvature") add("/fit", fit);
  add("/plan", plan);
}
