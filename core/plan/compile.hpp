#pragma once

#include <tuple>

#include <tapegrad/core/plan/replay.hpp>

namespace tapegrad {

// A function of Vars, run from a plan. It takes Tensors or numbers. It gives a Tensor for a Var,
// a std::vector for a vector of them, and a std::array for an array, pair or tuple.
// One object serves one thread at a time; copies are independent.
template <class F>
class Compiled {
  template <class>
  using VarFor = Var;
  template <class T>
  static constexpr bool is_data = std::is_arithmetic_v<T> || std::is_same_v<T, Tensor>;

 public:
  Compiled(F function, std::optional<Dtype> dtype, Site site = Site::current())
      : function_(std::move(function)), dtype_(dtype), site_(site) {}
  Compiled(const Compiled& other)
      : function_(other.function_), dtype_(other.dtype_), site_(other.site_) {}
  Compiled(Compiled&&) noexcept = default;

  // Records the function's shapes, which is quick, and runs the plan that matches. So whatever the
  // function reads, a captured number or flag included, is current.
  template <class... Inputs>
    requires(is_data<Inputs> && ...)
  auto operator()(const Inputs&... inputs) {
    return run<false, Inputs...>(std::index_sequence_for<Inputs...>{}, as_tensor(inputs)...);
  }

  // Runs the latest plan without calling the function again, unless the inputs' shapes are new.
  // Changes to anything that the function captures, other than parameters, go unnoticed.
  template <class... Inputs>
    requires(is_data<Inputs> && ...)
  auto replay_unchecked(const Inputs&... inputs) {
    return run<true, Inputs...>(std::index_sequence_for<Inputs...>{}, as_tensor(inputs)...);
  }

  // Given Vars, it is the function itself, recorded on their tape.
  template <class... Inputs>
    requires(!is_data<Inputs> || ...)
  auto operator()(const Inputs&... inputs) {
    return function_(Var(inputs)...);
  }

 private:
  template <std::same_as<Tensor> T>
  static const T& as_tensor(const T& tensor) {
    return tensor;  // NOLINT(bugprone-return-const-ref-from-parameter)
  }
  template <class Number>
    requires std::is_arithmetic_v<Number>
  static Tensor as_tensor(Number number) {
    return Tensor(static_cast<double>(number));
  }

  template <bool Unchecked, class... Inputs, std::size_t... I, class... Tensors>
  auto run(std::index_sequence<I...>, const Tensors&... tensors) {
    using Result = std::decay_t<std::invoke_result_t<F&, VarFor<Inputs>...>>;
    const std::array<Argument, sizeof...(I)> arguments{Argument{&tensors}...};
    const auto body = [&]([[maybe_unused]] std::span<const Var> in, std::vector<Var>& out) {
      try {
        if constexpr (std::is_void_v<Result>) {
          function_(Var(in[I])...);
        } else {
          collect(function_(Var(in[I])...), out);
        }
      } catch (const NeedsValue& error) {  // whose own line may be missing, or in a library
        fail_at<NeedsValue>(site_, "{}. This came up in a call of a compiled function",
                            error.what());
      }
    };
    // The widest precision among the tensors; plain numbers have none.
    const bool single = (std::is_same_v<Inputs, Tensor> || ...) &&
                        ((std::is_arithmetic_v<Inputs> || tensors.dtype() == f32) && ...);
    if (!Unchecked || !replay_.run_latest(arguments))
      replay_.run(dtype_.value_or(single ? f32 : f64), arguments, body);
    if constexpr (std::is_convertible_v<Result, Var>) {
      return replay_.result(0);
    } else if constexpr (std::is_same_v<Result, std::vector<Var>>) {
      std::vector<Tensor> values(replay_.result_count());
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = replay_.result(i);
      return values;
    } else if constexpr (!std::is_void_v<Result>) {
      return [&]<std::size_t... J>(std::index_sequence<J...>) {
        return std::array<Tensor, sizeof...(J)>{replay_.result(J)...};
      }(std::make_index_sequence<std::tuple_size_v<Result>>{});
    }
  }

  template <class Result>
  static void collect(const Result& result, std::vector<Var>& out) {
    if constexpr (std::is_convertible_v<Result, Var>) {
      out.push_back(result);
    } else if constexpr (std::is_same_v<Result, std::vector<Var>>) {
      out = result;
    } else {
      std::apply([&](const auto&... each) { (out.push_back(each), ...); }, result);
    }
  }

  F function_;
  std::optional<Dtype> dtype_;
  Site site_;
  Replay replay_;
};

// Unless `dtype` is given, precision follows the input tensors, and is float64 if there are none.
template <class F>
Compiled<F> compile(F function, std::optional<Dtype> dtype = {}, Site site = Site::current()) {
  return {std::move(function), dtype, site};
}

}  // namespace tapegrad
