#include <tapegrad/core/tensor/tensor.hpp>

#include "support/catch.hpp"

TEST_CASE("a copy of a tensor keeps its values when the original is written to") {
  tg::Tensor a({2, 2}, {1, 2, 3, 4});
  const tg::Tensor b = a;
  a.mutable_values<double>()[0] = 9;
  CHECK(a.to_vector() == std::vector<double>{9, 2, 3, 4});
  CHECK(b.to_vector() == std::vector<double>{1, 2, 3, 4});
}

TEST_CASE("tensors convert, transpose and take rows") {
  const tg::Tensor a({2, 3}, {1, 2, 3, 4, 5, 0.1});
  CHECK(a.to(tg::f32)[5] == double{0.1F});
  CHECK(a.transpose() == tg::Tensor({3, 2}, {1, 4, 2, 5, 3, 0.1}));
  CHECK(a.take(std::vector<std::uint32_t>{0, 0}) == tg::Tensor({2, 3}, {1, 2, 3, 1, 2, 3}));
}

TEST_CASE("tensors print as nested brackets") {
  CHECK(fmt::format("{}", tg::Tensor({2, 2}, {1, 2.5, 3, 4})) == "[[1, 2.5],\n [3, 4]]");
  CHECK(fmt::format("{}", tg::Tensor::ones({100})) == "[1, 1, 1, ..., 1, 1, 1]");
}

TEST_CASE("impossible tensors are refused with the cause") {
  CHECK_THAT(error_of([] { tg::Tensor({2, 2}, {1, 2, 3}); }), Has("needs 4 values, not 3"));
  CHECK_THAT(error_of([] { tg::Tensor::zeros({2, -3}); }), Has("size -3"));
  CHECK_THAT(error_of([] { tg::Tensor::zeros({1, 1, 1, 1, 1}); }), Has("at most 4 axes"));
  CHECK_THAT(error_of([] { tg::Tensor::zeros({1 << 20, 1 << 20}); }), Has("limit of 2147483647"));
  CHECK_THAT(error_of([] { tg::Tensor::zeros({2}).item(); }), Has("[2] is not one number"));
}
