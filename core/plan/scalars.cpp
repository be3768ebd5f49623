// Runs a stretch; batching.cpp compiles it.
#include <algorithm>

#include <tapegrad/core/plan/scalars.hpp>

namespace tapegrad::plan {

bool Scalars::take_numbers(const Node* nodes, std::byte* array) const {
  return with_type(dtype_, [&]<class T>(T) {
    bool changed = false;
    for (const auto [slot, node] : numbers_) {
      const auto number = static_cast<T>(nodes[node].number);
      if (std::memcmp(array + slot * sizeof(T), &number, sizeof(T)) == 0) continue;  // NOLINT
      std::memcpy(array + slot * sizeof(T), &number, sizeof(T));
      changed = true;
    }
    return changed;
  });
}

// The array's numbers at the next places, as a vector. A load could not take it from single stores.
template <class P>
HWY_INLINE static P gathered(const typename P::Number* array, const Index* places) {
  if constexpr (P::lanes == 1) {
    return P::load(array + *places);
  } else {
    using Half = Pack<typename P::Number, P::lanes / 2>;
    return hn::Combine(P::tag, gathered<Half>(array, places + Half::lanes).raw,
                       gathered<Half>(array, places).raw);
  }
}

template <class T>
void Scalars::run(const Call& call) const {
  using P = Pack<T>;
  T* const array = call.out.as<T>();
  for (const Import& each : imports) array[each.slot] = call.in[each.input].as<T>()[each.offset];
  alignas(64) T rows[max_elementwise_inputs][widest];
  View views[max_elementwise_inputs];
  Call on_vectors{.in = views};
  const Index* places = places_.data();
  for (const Batch batch : batches_) {
    if (batch.one_by_one) {
      batch.one_by_one(array, places, batch.count, batch.is_chain);
      places += batch.count * (batch.inputs + 1U);
      continue;
    }
    on_vectors.out.data = reinterpret_cast<std::byte*>(array + *places++);
    on_vectors.cols = batch.count;
    for (std::size_t k = 0; k < batch.inputs; ++k) {
      T* row = rows[k];
      if (batch.scattered >> k & 1) {
        for (std::size_t j = 0; j < batch.count; j += P::lanes, places += P::lanes)
          gathered<P>(array, places).store(row + j);
      } else if (batch.repeated >> k & 1) {
        const P each = array[*places++];
        for (std::size_t j = 0; j < batch.count; j += P::lanes) each.store(row + j);
      } else {
        row = array + *places++;
      }
      views[k].data = reinterpret_cast<std::byte*>(row);
    }
    batch.on_vectors(on_vectors);
  }
}

constinit const Op scalars_op{
    "scalars", Kind::opaque, nullptr, {.prepare = [](Call& call, Dtype dtype) {
      with_type(dtype, [&]<class T>(T) {
        call.kernel = [](const Call& c) { c.settings.as<Stretch>().scalars->run<T>(c); };
      });
    }}};

}  // namespace tapegrad::plan
