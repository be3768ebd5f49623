#include <support/modes.hpp>

#include <tapegrad/core/check/catch2.hpp>
#include <tapegrad/tapegrad.hpp>

using tg::Tensor, tg::Var;
using Vars = std::vector<Var>;

TEST_CASE("factors, solutions and determinants match hand calculation") {
  expect(
      [] {
        const Var a = Tensor({2, 2}, {4, 2, 2, 10}), b = list({8, 22}),
                  both = tg::stack({a, 2 * a});
        return Vars{cholesky(a),
                    solve(a, b),
                    solve(both, b),
                    solve(both, tg::stack({b, 4 * b})),
                    inverse(a),
                    det(both),
                    logdet(a),
                    solve_triangular(a, b),
                    solve_triangular(a, b, true),
                    grad(det(a), a),
                    det(Var(Tensor({2, 2}, {1, 2, 2, 4}))),
                    solve(Var(Tensor({2, 2}, {1e-20, 0, 0, 1})), list({1e-20, 1}))};
      },
      {Tensor({2, 2}, {2, 0, 1, 3}), list({1, 2}), Tensor({2, 2}, {1, 2, 0.5, 1}),
       Tensor({2, 2}, {1, 2, 2, 4}), Tensor({2, 2}, {10. / 36, -2. / 36, -2. / 36, 4. / 36}),
       list({36, 144}), Tensor(std::log(36)), list({2, 1.8}), list({0.9, 2.2}),
       Tensor({2, 2}, {10, -2, -2, 4}), Tensor(0.0), list({1, 1})});
}

TEST_CASE("linear algebra is right to order three, in batches too") {
  const auto [batch, n] = GENERATE(table<int, int>({{1, 1}, {1, 9}, {2, 3}}));
  tg::Random random(static_cast<std::uint64_t>(n));
  const Tensor m = random.uniform({batch, n, n}, -1, 1), b = random.normal({n, 2});
  const auto solid = [size = n](Var x) { return x + 2 * size * Var(tg::eye(size)); };
  const std::function<Var(Var, Var)> functions[] = {
      [&](Var x, Var y) { return matmul(cholesky(solid(x + transpose(x))), y); },
      [&](Var x, Var y) { return solve(solid(x), y); },
      [&](Var x, Var y) {
        return solve_triangular(solid(x), y) + solve_triangular(solid(x), y, true);
      },
      [&](Var x, Var y) { return matmul(inverse(solid(x)), y); },
      [&](Var x, Var y) { return det(solid(x)) * sum(y) + logdet(solid(x)); }};
  for (const auto& f : functions) {
    const tg::CheckReport report = tg::check_gradients(f, {m, b});
    CHECK_THAT(report, tg::GradientsAgree());
    CHECK(report.inputs[0].checked == m.size());
  }
}

TEST_CASE("a singular or indefinite matrix gets a clear error") {
  for (const Mode& mode : all_modes) {
    const auto error = [&](Var (*f)(tg::Arg), const Tensor& a) {
      return error_of([&] { mode.run([&] { return Vars{f(a)}; }); });
    };
    const Tensor singular({3, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9}), indefinite({2, 2}, {1, 2, 2, 1});
    CHECK_THAT(error(tg::inverse, singular), Has("singular"));
    CHECK_THAT(error(tg::logdet, singular), Has("singular"));
    CHECK_THAT(error(tg::logdet, indefinite), Has("negative"));
    CHECK_THAT(error(tg::cholesky, indefinite), Has("not positive definite"));
    CHECK_THAT(error(tg::cholesky, Tensor({2, 2}, {4, 0, 2, 10})), Has("not symmetric"));
    CHECK_THAT(error(tg::det, Tensor::ones({2, 3})), Has("not a square matrix"));
  }
}

TEST_CASE("a large factorisation has the slope of its log determinant, the inverse") {
  const tg::Tape tape;
  const Var root = tg::Random(1).normal({300, 300}),
            a = matmul(root, transpose(root)) + 30 * Var(tg::eye(300));
  const Var b = tg::Random(2).normal({300}), l = cholesky(a), x = solve(a, b);
  const Var y = 2 * sum(log(diagonal(l))) + sum(square(solve_triangular(l, b)));
  CHECK(distance(grad(y, a).value(), (inverse(a) - outer(x, x)).value()) < 1e-10);
}

TEST_CASE(
    "a matrix that is exactly singular is refused, and one that is only badly scaled is not") {
  tg::Random random(1);
  for (const std::size_t n : {2, 3, 5, 10, 40}) {
    for (int i = 0; i < 30; ++i) {
      const tg::Tape tape;
      const Var root = round(Var(random.uniform({n, n - 1}, -4, 4))),
                a = matmul(root, transpose(root));
      const Var units = exp(Var(random.uniform({n}, -8, 8)));
      for (const auto op : {tg::inverse, tg::logdet, tg::cholesky}) {
        CHECK_THAT(error_of([&] { op(a); }), Has("linear_algebra_test.cpp"));
        CHECK_NOTHROW(op((a + 1e-9 * Var(tg::eye(n))) * outer(units, units)));
      }
    }
  }
}

TEST_CASE("the units of a matrix's columns do not make it singular") {
  const tg::Tape tape;
  const Tensor a({3, 3}, {3e2, -10, 0, -1e2, 30, -1e18, 0, -10, 3e18});
  const Var x = tg::solve(a, Tensor::ones({3})) * list({1e2, 10, 1e18});
  CHECK(distance(x.value(), list({4. / 7, 5. / 7, 4. / 7})) < 1e-12);
}

TEST_CASE("a solver shortens a step that leads to a bad matrix, but refuses to start at one") {
  const tg::Parameter w(Tensor(0.9));
  const auto matrix = [&] { return Var(tg::eye(2)) + w * Tensor({2, 2}, {0, 1, 1, 0}); };
  // The slope of 30 w - log(1 - w^2) is 0 where 15 w^2 - w - 15 is.
  CHECK(tg::lbfgs({w}, [&] { return 30 * w - logdet(matrix()); }).converged());
  CHECK(w.item() == Approx((1 - std::sqrt(901)) / 30));
  w.set(Tensor(0.05));
  const auto residual = [&] { return cholesky(matrix())[1][1] - 0.1; };  // sqrt(1 - w^2) - 0.1
  CHECK(tg::levenberg_marquardt({w}, residual).converged());
  CHECK(w.item() == Approx(std::sqrt(0.99)));
  w.set(Tensor(2.0));
  CHECK_THROWS_AS(tg::lbfgs({w}, residual), tg::BadMatrix);
  CHECK_THROWS_AS(tg::levenberg_marquardt({w}, residual), tg::BadMatrix);
}
