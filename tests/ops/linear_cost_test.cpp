// Programs whose memory once grew with the square of their work, each under a tight limit.
#include <thread>

#include <support/modes.hpp>

#include <tapegrad/core/check/catch2.hpp>
#include <tapegrad/tapegrad.hpp>

using tg::Tensor, tg::Var;
using Vars = std::vector<Var>;

namespace {

// The two results of `body` agree, eagerly and compiled. A new thread has no memory from before.
void agree_in_little_memory(const std::function<Vars()>& body) {
  const std::size_t limit = tg::memory_limit.exchange(64 << 20);
  for (const bool compiled : {false, true}) {
    std::thread([&] {
      CHECK_NOTHROW([&] {
        const std::vector<Tensor> results = Mode{compiled, tg::f64}.run(body);
        CHECK(distance(results[0], results[1]) < 1e-10);
      }());
    }).join();
  }
  tg::memory_limit = limit;
}

Tensor drawn(const tg::Shape& shape) { return tg::Random(1).uniform(shape, -1, 1); }

}  // namespace

TEST_CASE("parts of views that are made anew in a loop take memory in proportion") {
  constexpr int n = 3000;
  const auto each_square = [](auto part) {
    agree_in_little_memory([&] {
      const Var x = drawn({2, n});
      Var total;
      for (int i = 0; i < n; ++i) total += sum(square(part(x, 0, i))) + sum(square(part(x, 1, i)));
      return Vars{grad(total, x), 2 * x};
    });
  };
  each_square([](Var x, int j, int i) { return x[j][i]; });
  each_square([](Var x, int j, int i) { return flatten(x)[j * n + i]; });
  each_square([](Var x, int j, int i) { return slice(slice(x, 0, j, j + 1), 1, i, i + 1); });
  each_square([](Var x, int j, int i) { return index_select(x[j], 0, i); });
}

TEST_CASE("a large tensor that is converted or transposed in every step is stored once") {
  constexpr int n = 300;
  for (const Tensor& data : {drawn({n, 201}), drawn({n, 201}).to(tg::f32)}) {
    agree_in_little_memory([&] {
      const Var w = drawn({201, n});
      Var total;
      for (int t = 0; t < n; ++t) total += dot(tg::select(data, 0, t), transpose(w)[t]);
      return Vars{grad(total, w), tg::transpose(data)};
    });
  }
}

TEST_CASE("a large tensor that is written to between two uses gives both its values") {
  for (const tg::Dtype dtype : {tg::f64, tg::f32}) {
    const tg::Tape tape(dtype);
    Tensor data = Tensor::ones({200, 101});
    const std::span values = data.mutable_values<double>();
    const Var before = data, again = data;
    values.back() = 3;
    CHECK(sum(tg::transpose(data) - transpose(before)).item() == 2);
    CHECK(sum(grad(sum(2 * before + 5 * again), again)).item() == 5 * 200 * 101);
  }
}

TEST_CASE("a transpose is not taken from a loop's trial step, or from nodes that were taken back") {
  const tg::Tape tape;
  const Var x = Tensor::ones({128, 128});
  tg::iterate([](Var h) { return transpose(h); }, x, 3);
  CHECK(sum(transpose(x)).item() == 128 * 128);
  for (const double k : {2, 3}) CHECK(tg::gradient(sum(transpose(x) * (k * x)), x)[1] == 2 * k);
}

TEST_CASE("one op on two views of a large tensor gives each its own result") {
  const tg::Tape tape;
  const Var x = Tensor::ones({128, 128});
  CHECK(cumsum(x, 1).value()(5, 0) == 1);
  CHECK(cumsum(unsqueeze(x, 0), 1).value()(0, 5, 0) == 6);
}

TEST_CASE("a large tensor that was refused for its memory can be used once there is room") {
  std::thread([] {
    const tg::Tape tape;
    const Tensor data = Tensor::ones({1000, 1000});
    const auto second_try = [](auto make) {
      const std::size_t limit = tg::memory_limit.exchange(4 << 20);
      CHECK_THROWS(make());
      tg::memory_limit = limit;
      return make();
    };
    const Var x = second_try([&] { return Var(data); });
    CHECK(second_try([&] { return transpose(x); }).value() == data);
  }).join();
}

TEST_CASE("equal views keep their own gradients when they are variables") {
  const tg::Tape tape;
  const Var x = Tensor::ones({2, 100}), a = x[1], b = x[1], c = x[1];
  const Var y = 2 * a[0] + 3 * b[0] + 5 * c[0] + 7 * x[1][0];
  const auto [for_x, for_b] = grad(y, {x, b});
  CHECK(for_x.value()(1, 0) == 17);
  CHECK(sum(for_x).item() == 17);
  CHECK(for_b.value()[0] == 3);
  CHECK(tg::gradient(y, {x, a})[200] == 2);
  CHECK(tg::gradient(y, x)[100] == 17);
}

TEST_CASE("slices with steps are joined") {
  agree_in_little_memory([] {
    const Var x = drawn({8000, 2});
    Var total;
    for (int i = 0; i < 4000; ++i)
      total += sum(square(slice(x, 0, i / 2 * 4 + i % 2, i / 2 * 4 + 4, 2)));
    return Vars{grad(total, x), 2 * x};
  });
  const auto overlapping = [](Var x) {
    Var total;
    for (int i = 0; i < 6; ++i) {
      const Var part = slice(x, i % 2, i, 12, 3 + i % 3);
      total += sum(where(part > 0, log(part), 0)) * sum(sin(slice(x, 0, 0, 12, 4)));
    }
    return total;
  };
  CHECK_THAT(tg::check_gradients(overlapping, {drawn({12, 12})}), tg::GradientsAgree());
}

TEST_CASE("one matrix is not repeated for a batch of right sides") {
  agree_in_little_memory([] {
    const Var a = drawn({200, 200}) + 20 * tg::eye(200), b = drawn({2, 150, 200, 2});
    const Var x = solve(a, b), lower = solve_triangular(a, b);
    return Vars{matmul(a, x) + matmul(tril(a), lower), 2 * b};
  });
}

TEST_CASE("the gradient of a long product takes memory in proportion") {
  agree_in_little_memory([] {
    const Var x = 1 + 1e-3 * Var(drawn({300'001})), y = prod(x);
    return Vars{grad(y, x), y / x};
  });
}

TEST_CASE("a loop adds to the rows of a table that its steps look up") {
  agree_in_little_memory([] {
    const Var table = drawn({700, 3}), rows = fmod(tg::arange(1400) * 3, 700);
    const auto step = [&](Var sum, Var row) { return sum + square(index_select(table, 0, row)); };
    return Vars{grad(sum(tg::scan(step, Tensor::zeros({1, 3}), rows)[-1]), table), 4 * table};
  });
}

TEST_CASE("many steps of an optimiser in one compiled function equal as many eager ones") {
  const auto after_steps = [](bool compiled) {
    const tg::Parameter p(list({1, 2})), q(list({3, 4}));
    tg::Adam first({p, q}), second({q});
    const auto steps = [&] {
      for (int i = 0; i < 50; ++i) (i % 3 ? first : second).minimize(sum(square(p * q)));
    };
    auto plan = tg::compile(steps);
    for (int call = 0; call < 3; ++call) {
      const std::optional<tg::Tape> tape = compiled ? std::nullopt : std::make_optional<tg::Tape>();
      compiled ? plan() : steps();
    }
    return list({p.value()[1], q.value()[0]});
  };
  CHECK(distance(after_steps(true), after_steps(false)) < 1e-12);
}

TEST_CASE("a Hessian over a large table is right when its rows go several at a time") {
  agree_in_little_memory([] {
    const Var data = drawn({8000, 35}), w = drawn({35}), z = matmul(data, w), p = sigmoid(z);
    return Vars{hessian(sum(softplus(z)), w), matmul(transpose(data) * (p * (1 - p)), data)};
  });
}
