// The checker's proof: every built-in rule is broken in several ways, and each fault has to be
// caught and named. Whether a mutant is wrong at all is decided without the checker, by comparing
// its derivatives with those of the rule that it was made from.
#include <set>

#include <support/op_cases.hpp>

#include <tapegrad/core/check/catch2.hpp>

using namespace op_cases;
using tg::Op;
using Vars = std::vector<Var>;
using Function = std::function<Var(const Vars&)>;

namespace {

const Op* original = nullptr;

// The true rule's result. A rule that gives nothing is broken by giving something.
Var rule(std::size_t k, Var g, Var y) { return original->vjp(k, g, y); }
Var changed(std::size_t k, Var g, Var y, Var factor) {
  const Var part = rule(k, g, y);
  if (part.is_recorded()) return part * factor;
  return y.op().kind == tg::Kind::elementwise ? g * (factor - 1) : Var{};
}
Var changed_where(std::size_t k, Var g, Var y, const std::function<tg::Mask(Var x)>& test) {
  return changed(k, g, y, 1 + 0.5 * Var(test(y.input(k))));
}

struct Mutation {
  const char* name;
  Var (*vjp)(std::size_t k, Var g, Var y);
  bool is_large = false;  // tried on 10,000 elements
};
const Mutation mutations[] = {
    {"sign", [](std::size_t k, Var g, Var y) { return changed(k, g, y, -1); }},
    {"factor", [](std::size_t k, Var g, Var y) { return changed(k, g, y, 1.001); }},
    {"missing g",
     [](std::size_t k, Var, Var y) { return rule(k, tg::broadcast_to(1, y.shape()), y); }},
    {"swapped inputs",
     [](std::size_t k, Var g, Var y) {
       const bool can_swap = y.input_count() > 1 && k < 2 && !y.op().forward &&
                             y.op().kind != tg::Kind::index &&
                             y.input(0).shape() == y.input(1).shape();
       return rule(can_swap ? 1 - k : k, g, y);
     }},
    {"one side", [](std::size_t k, Var g,
                    Var y) { return changed_where(k, g, y, [](Var x) { return x < mean(x); }); }},
    {"tail",
     [](std::size_t k, Var g, Var y) {
       return changed_where(k, g, y, [](Var x) { return x < mean(x) - 0.9 * (mean(x) - min(x)); });
     }},
    {"one element",
     [](std::size_t k, Var g, Var y) {
       Tensor factor = Tensor::ones(y.input(k).shape());
       factor.mutable_values<double>()[factor.size() * 7 / 11] = 1.5;
       return changed(k, g, y, factor);
     },
     true},
    {"under broadcasting",
     [](std::size_t k, Var g, Var y) {  // takes the mean of the copies, not their sum
       const double copies = static_cast<double>(y.size()) / static_cast<double>(y.input(k).size());
       return changed(k, g, y, copies > 1 ? 1 / copies : 1);
     }},
    {"first order only",
     [](std::size_t k, Var g, Var y) {
       const Var part = rule(k, g, y);
       return part.is_recorded() ? stop_gradient(part) : part;
     }},
};

// While it lives, calls `action` with each node that is recorded.
struct Watcher : tg::Observer {
  std::function<void(Var)> action;
  explicit Watcher(std::function<void(Var)> given) : action(std::move(given)) {}
  void recorded(tg::Handle node, tg::Site) override { action(node); }
};

Function with_mutant(const Function& f, const Op& mutant) {
  return [&mutant, f](const Vars& x) {
    const Watcher swap([&](Var node) {
      if (&node.op() == original) tg::current_tape().nodes[node.index()].op = &mutant;
    });
    return f(x);
  };
}

// The first and second derivatives of a weighted sum of squares.
std::vector<Tensor> derivatives(const Function& f, const std::vector<Tensor>& point) {
  const tg::Undo undo;
  const tg::Tape tape;
  tg::Random random(5);
  const Vars x(point.begin(), point.end());
  const Var y = f(x);
  Vars level{y + 0.1 * square(y - stop_gradient(y))};
  std::vector<Tensor> all;
  for (int order = 1; order <= 2; ++order) {
    Var total;
    for (const Var each : level) total += sum(each * random.uniform(each.shape(), 1, 2));
    level = grad(total, x);
    for (const Var each : level) all.push_back(each.value());
  }
  return all;
}

struct Trial {
  Function op;  // the part that is broken
  std::vector<Tensor> point;
  std::function<Function(Function)> surround = [](Function f) { return f; };
};

// The op's inputs and result pass through ReLUs at their kinks, dropout and batch statistics. The
// last input is a bias of zero.
Trial buried(Trial trial, std::uint64_t seed) {
  trial.point.push_back(Tensor::zeros({2}));
  trial.surround = [seed, noise = tg::Generator(seed)](Function op) -> Function {
    return [=](const Vars& all) {
      tg::Random random(seed, 7);
      Vars x(all.begin(), all.end() - 1);
      for (Var& each : x) each = each + relu(each - stop_gradient(each)) * 0.5;
      const Var y = flatten(op(x)), rows = reshape(tg::concat({y, list({0, 0, 1, -1})}), {-1, 1});
      const Var h = dropout(
          relu(matmul(tanh(rows * 0.1), random.uniform({1, 2}, -1, 1)) + all.back()), 0.3, noise);
      const Var normalised = (h - mean(h, 0)) / sqrt(var(h, 0, false, 0) + 0.01);
      return mean(square(relu(normalised) - list({0.3, -0.6})));
    };
  };
  return trial;
}

// Uses of the ops that appear only in backward passes and in optimisers, on the inputs of other
// cases.
const Case reversals[] = {
    {"slice", [](Var a, Var, Var) { return vjp(slice(a, 2, 1, 99, 2), a, slice(a, 2, 1, 99, 2)); }},
    {"gather",
     [](Var a, Var, Var) {
       const Var some = gather(a, 1, Tensor({3, 2}, {3, 3, 0, 1, 2, 0}));
       return vjp(some, a, some);
     }},
    {"fma",
     [](Var a, Var b, Var c) {
       return rms_step(a, decay(a, b, c, b), decay_squared(square(c), a, square(b), square(c)), b,
                       c, 1 + square(a));
     }},
};

Trial trial_of(const Case& op, std::uint64_t seed, bool is_large) {
  tg::Random random(seed, 1);
  std::vector<Tensor> point = inputs_of(op);
  const bool any_shape = takes_any_shape(op);
  for (std::size_t i = 0; i < point.size(); ++i) {
    const tg::Shape broadcast = (i + seed) % 3 == 2 ? tg::Shape{4} : tg::Shape{3, 4};
    const tg::Shape shape = !any_shape ? point[i].shape()
                            : is_large ? tg::Shape{10'000}
                                       : broadcast;
    point[i] = random.uniform(shape, std::max(op.low, -4.0), std::min(op.high, 4.0));
  }
  return {[&op](const Vars& x) { return call(op, x); }, point};
}

// Each op that has a rule, with the first case that uses it on a value that varies.
std::vector<std::pair<const Op*, const Case*>> every_rule() {
  std::vector<std::pair<const Op*, const Case*>> all;
  std::set<const Op*> seen;
  for (const bool own_name : {true, false}) {
    for (const auto& list : {std::span<const Case>(cases), std::span<const Case>(reversals)}) {
      for (const Case& op : list) {
        const Trial trial = trial_of(op, 0, false);
        const tg::Tape tape;
        const Vars x(trial.point.begin(), trial.point.end());
        Vars nodes;
        const Var y = [&] {
          const Watcher note([&](Var node) { nodes.push_back(node); });
          return trial.op(x);
        }();
        for (const Var node : nodes) {
          if (node.input_count() == 0 || (own_name && node.op().name != std::string(op.name)))
            continue;
          const bool is_on_the_way = !is_unconnected(grad(sum(y), node));
          if (is_on_the_way && seen.insert(&node.op()).second) all.emplace_back(&node.op(), &op);
        }
      }
    }
  }
  return all;
}

}  // namespace

TEST_CASE("every broken rule is caught and named, alone and buried in a network", "[mutation]") {
  const auto rules = every_rule();
  CHECK(rules.size() >= 75);
  std::size_t wrong = 0, caught = 0, large = 0;
  for (const auto& [op, use] : rules) {
    if (op == &tg::stop_gradient_op) continue;  // whose rule is no derivative
    std::size_t mutants = 0;
    for (const Mutation& mutation : mutations) {
      Op mutant = *(original = op);
      mutant.name = "mutant";
      mutant.vjp = mutation.vjp;
      const Trial alone =
          trial_of(*use, mutation.name == std::string("under broadcasting"), mutation.is_large);
      const Function broken = with_mutant(alone.op, mutant);
      const auto right = derivatives(alone.op, alone.point),
                 given = derivatives(broken, alone.point);
      if (std::ranges::equal(right, given,
                             [](auto& a, auto& b) { return distance(a, b, 1e-3) < 1e-7; }))
        continue;
      ++mutants;
      for (const Trial& trial : {alone, buried(alone, 3)}) {
        // Large networks take long, so only a longer run has one for every rule.
        const bool is_buried = trial.point.size() > alone.point.size();
        if (mutation.is_large && is_buried && large++ % 10 != 0 && !std::getenv("TAPEGRAD_SEEDS"))
          continue;
        const tg::CheckReport report =
            tg::check_gradients(trial.surround(broken), trial.point, {.order = 2});
        INFO(op->name << " in " << use->name << ", " << mutation.name << "\n" << report);
        const bool is_named = !report.passed && report.culprit && report.culprit->op == "mutant";
        CHECK(is_named);
        ++wrong, caught += is_named;
      }
    }
    INFO(op->name << " in " << use->name);
    CHECK(mutants >= 3);
  }
  fmt::print("{} of {} mutants of {} rules were caught and named\n", caught, wrong, rules.size());
}

TEST_CASE("unbroken rules raise no false alarm when buried in a network", "[mutation]") {
  const char* requested = std::getenv("TAPEGRAD_SEEDS");
  const auto rules = every_rule();
  for (std::uint64_t seed = 0; seed < (requested ? std::stoull(requested) : 2); ++seed) {
    for (const auto& [op, use] : rules) {
      const Trial trial = buried(trial_of(*use, seed, false), seed);
      INFO(use->name << ", seed " << seed);
      CHECK_THAT(tg::check_gradients(trial.surround(trial.op), trial.point, {.seed = seed}),
                 tg::GradientsAgree());
    }
  }
}
