#include <algorithm>

#include <tapegrad/ops/attention.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/patterns.hpp>
#include <tapegrad/ops/reduce.hpp>
#include <tapegrad/ops/shape.hpp>

namespace tapegrad {

Var attention(Arg q, Arg k, Arg v, const AttentionOptions& options) {
  const Caller caller(q);
  const Shape queries = q.shape(), keys = k.shape(), values = v.shape();
  if (std::min({queries.rank(), keys.rank(), values.rank()}) < 2 || queries.cols() != keys.cols() ||
      keys.aligned(2) != values.aligned(2)) {
    fail_at(site_of(q),
            "attention: shapes {}, {} and {} do not fit; each ends in [time, width], queries and "
            "keys share their width, and keys and values their time",
            queries, keys, values);
  }
  Var scores = matmul(q * (1 / std::sqrt(static_cast<double>(keys.cols()))), transpose(k));
  if (options.causal)
    scores += where(detail::is_on_or_below("attention", scores, 0), 0, -HUGE_VAL).named("mask");
  return matmul(softmax(scores.named("S")).named("P"), v);
}

}  // namespace tapegrad
