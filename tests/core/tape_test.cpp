#include <algorithm>
#include <numeric>
#include <thread>

#include <pthread.h>
#include <support/modes.hpp>

#include <tapegrad/core/check/anomaly.hpp>
#include <tapegrad/ops/all.hpp>
#include <tapegrad/optim/adam.hpp>

#ifdef __GLIBC__
#include <malloc.h>
#endif

using tg::Tensor, tg::Var;

namespace {

// Numerical code as people write it for double.
template <class T>
T numerical(T x) {
  using std::abs, std::pow, std::sqrt, std::max, std::isfinite;
  T root = x;
  while (abs(root * root - x) > 8 * std::numeric_limits<T>::epsilon() * x)
    root = (root + x / root) / 2;
  std::vector<T> terms(3);
  terms[0] = pow(x, 2) + pow(2, x) + pow(x, 0.5f) + pow(x, root);
  terms[1] = std::max(x, T(1)) - std::min<T>(x, 2) + max(x, 2.5) * std::clamp<T>(x, 0, 9);
  terms[2] -= 1u - x / std::size_t{3} + 2L * +x;
  std::sort(terms.begin(), terms.end());
  T total = std::inner_product(terms.begin(), terms.end(), terms.begin(), T{});
  total *= x > 1 && !(x >= 100) ? sqrt(x) : -x;
  total /= 7;
  ++total;
  if (x != 0 || !isfinite(total)) total += total-- > 0 ? 0 * x : x;
  return total * root;
}

}  // namespace

TEST_CASE("Var stands in for double in templated code") {
  for (const double at : {0.6, 1.7, 3.2}) {
    const tg::Tape tape;
    const Var x = tg::variable(at), y = numerical(x);
    CHECK(static_cast<double>(y) == Approx(numerical(at)).epsilon(1e-14));
    CHECK(grad(y, x).item() == Approx((numerical(at + 1e-6) - numerical(at - 1e-6)) / 2e-6));
  }
}

TEST_CASE("a Var outside its tape is an error that says so") {
  Var old;
  {
    const tg::Tape tape;
    old = tg::variable(2.0);
  }
  CHECK_THAT(error_of([&] { sin(old); }), Has("no tape"));
  const tg::Tape tape;
  const Var fresh = tg::variable(5.0);  // in the place that `old` had
  for (Var (*use)(Var, Var) :
       {+[](Var a, Var b) { return a * b; }, +[](Var a, Var b) { return grad(a, b); },
        +[](Var a, Var b) { return tg::stack({a, b}); },
        +[](Var a, Var b) { return Var(a.item() + b.item()); }}) {
    CHECK_THAT(error_of([&] { use(old, fresh); }), Has("stale"));
    CHECK_THAT(error_of([&] { use(fresh, old); }), Has("stale"));
  }
  std::string without_tape, with_tape;
  std::thread([&] {
    without_tape = error_of([&] { exp(fresh); });
    const tg::Tape own;
    with_tape = error_of([&] { fresh + 1; });
  }).join();
  CHECK_THAT(without_tape, Has("another thread"));
  CHECK_THAT(with_tape, Has("another thread"));
}

TEST_CASE("tapes nest, each with its own precision") {
  const tg::Tape outer;
  const Var x = tg::variable(0.1), y = x * x;
  {
    const tg::Tape inner(tg::f32);
    CHECK_THAT(error_of([&] { x + 1; }), Has("outer tape"));
    CHECK(tg::variable(x.value()).item() == 0.1f);
  }
  CHECK(tg::compile([](Var a) { return 3 * a; })(2.0).item() == 6);
  CHECK(grad(y, x).item() == 0.2);
  CHECK((x + y).item() == 0.1 + 0.1 * 0.1);
}

TEST_CASE("tapes and observers may end in any order") {
  auto tape = std::make_unique<tg::Tape>();
  const Var first = tg::variable(2.0);
  tape = std::make_unique<tg::Tape>();  // the new one starts before the old one ends
  const Var second = tg::variable(3.0);
  CHECK((second * 2).item() == 6);
  CHECK_THAT(error_of([&] { first.item(); }), Has("stale"));
  CHECK_THAT(error_of([&] { first* second; }), Has("stale"));
  tape.reset();
  CHECK_THAT(error_of([&] { first + 1; }), Has("no tape"));
  CHECK_THAT(error_of([&] { second* second; }), Has("no tape"));

  auto detector = std::make_unique<tg::DetectAnomaly>();
  detector = std::make_unique<tg::DetectAnomaly>();
  CHECK(tg::Observer::any());
  detector.reset();
  CHECK(!tg::Observer::any());
}

TEST_CASE("a tape may outlive its thread's other objects, as a static one does") {
  double total = 0;
  std::thread([&] {
    static thread_local std::optional<tg::Tape> tape;
    tape.emplace();
    total = sum(tg::Parameter(list({1, 2}))).item();
  }).join();
  CHECK(total == 3);
}

TEST_CASE("threads with a tape each share parameters") {
  const tg::Parameter w(list({1, 2, 3}));
  std::array<int, 4> wrong{};
  std::vector<std::thread> threads;
  threads.reserve(wrong.size());
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&, t] {
      for (int i = 0; i < 500; ++i) {
        const tg::Tape tape;
        const double k = t * 1000 + i;
        wrong[t] += !(grad(k * dot(w, w), w).value() == list({2 * k, 4 * k, 6 * k}));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(wrong == std::array<int, 4>{});
}

TEST_CASE("a chain of a million nodes needs no stack, and a fixed number of nodes a link") {
  struct Outcome {
    double slope;
    std::size_t nodes;
  } outcome{};
  const auto chain = [](void* out) -> void* {
    const tg::Tape tape;
    const Var x = tg::variable(1.0);
    Var y = x;
    for (int i = 0; i < 1 << 20; ++i) y = y * (1 + 0x1p-20);
    *static_cast<Outcome*>(out) = {grad(where(y > 0, y, 0), x).item(), tape.size()};
    return nullptr;
  };
  pthread_attr_t small_stack;
  pthread_attr_init(&small_stack);
  pthread_attr_setstacksize(&small_stack, std::size_t{128} << 10);
  pthread_t thread;
  REQUIRE(pthread_create(&thread, &small_stack, chain, &outcome) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&small_stack);
  CHECK(outcome.slope == Approx(2.7182805322823961).epsilon(1e-12));
  CHECK(outcome.nodes * sizeof(tg::Node) < std::size_t{80} << 20);
}

#ifdef __GLIBC__
TEST_CASE("training holds memory flat") {
  const char* requested = std::getenv("TAPEGRAD_STEPS");
  const int steps = requested ? std::stoi(requested) : 5000;
  const auto heap = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const tg::Parameter w(Tensor::full({7, 10}, 0.1));
  const Tensor x = Tensor::ones({4, 7}), target = Tensor::ones({4, 10});
  tg::Adam adam({w}, {.lr = 1e-3});
  const auto step = [&](Var input) { adam.minimize(mse(softplus(matmul(input, w)), target)); };
  auto compiled = tg::compile(step);
  for (const bool eager : {true, false}) {
    std::size_t settled = 0;
    for (int i = -100; i < steps; ++i) {
      if (i == 0) settled = heap();
      const tg::Tape tape;
      eager ? step(x) : compiled(x);
    }
    const std::size_t last = heap();
    if (requested) fmt::print("heap: {} bytes, then {}\n", settled, last);
    CHECK(last <= settled + 1024);
  }
}
#endif
