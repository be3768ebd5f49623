#include <tapegrad/core/backward/basic_ops.hpp>
#include <tapegrad/core/loop/loop.hpp>
#include <tapegrad/core/loop/runner.hpp>
#include <tapegrad/core/plan/plan.hpp>

namespace tapegrad::loop {

// To the plan, the body's inputs are parameters. So it updates the states and the sums in place,
// as it would weights.
class Runner {
 public:
  Runner(const Body& body, Dtype dtype) : dtype_(dtype) {
    const Tape scope(dtype, Tape::ShapesOnly{});
    Recording& tape = current_tape();
    const auto parameter = [&](const Shape& shape) {
      const auto state = std::make_shared<ParameterState>(Tensor::zeros(shape, dtype), "");
      const Var leaf = tape.append_leaf(parameter_op, {homes_.size()}, state->view, dtype);
      tape.sources.add(state, leaf.index());
      homes_.push_back({state->view.data, bytes_of(shape)});
      return leaf;
    };
    ByKind<Var> inputs;
    for (const Shape& shape : body.form.inputs.states) inputs.states.push_back(parameter(shape));
    for (const Shape& shape : body.form.inputs.items) inputs.items.push_back(parameter(shape));
    for (const Shape& shape : body.form.inputs.rest) inputs.rest.push_back(parameter(shape));
    const ByKind<Var> results = body.record_step(inputs);
    for (std::size_t j = 0; j < results.states.size(); ++j)
      tape.sources.reads[j].assigned = results.states[j].index();
    for (const Var term : results.rest) {
      const Var sum = parameter(term.shape()) + term;
      tape.sources.reads.back().assigned = sum.index();
    }
    plan_ = std::make_unique<Plan>(tape, results.items, true);
    plan_->take_numbers(tape);
  }

  template <class T>
  void run(const Call& call) {
    const auto loop = call.settings.as<Loop>();
    loop.lay_out(results_);
    const Body::Form& form = loop.body->form;
    const std::size_t states = form.inputs.states.size(), items = form.inputs.items.size();
    const std::size_t stacks = form.results.items.size(), sums = form.results.rest.size();
    const auto result = [&](std::size_t r) {
      return call.out.data + results_[r].offset * sizeof(T);
    };
    const std::span<const Home> partial_sums = std::span(homes_).last(sums);
    for (std::size_t k = 0; k < call.in.size(); ++k) homes_[k].load(call.in[k].data, 0);
    for (std::size_t j = 0; j < sums; ++j) {
      std::memset(partial_sums[j].data, 0, partial_sums[j].bytes);
      partial_sums[j].store(result(states + stacks + j), 0);
    }

    for (std::size_t done = 0; done < loop.steps;) {
      const std::size_t t = loop.is_reversed ? loop.steps - 1 - done : done;
      for (std::size_t k = states; k < states + items; ++k) homes_[k].load(call.in[k].data, t);
      for (std::size_t j = 0; j < states && loop.keeps_history; ++j)
        homes_[j].store(result(states + stacks + sums + j), t);
      plan_->run();
      for (std::size_t j = 0; j < stacks; ++j) {
        const View& item = plan_->result_view(j);
        Home{item.data, bytes_of(item.shape)}.store(result(states + j), t);
      }
      // Sums are taken a stretch at a time, which keeps their digits. A large one has longer
      // stretches, since a step may add to only a few of its rows.
      if (++done % 512 != 0 && done != loop.steps) continue;
      for (std::size_t j = 0; j < sums; ++j) {
        if (done / 512 % (1 + (partial_sums[j].bytes >> 18)) != 0 && done != loop.steps) continue;
        auto* total = reinterpret_cast<T*>(result(states + stacks + j));
        auto* partial = reinterpret_cast<T*>(partial_sums[j].data);
        for (std::size_t i = 0, size = partial_sums[j].bytes / sizeof(T); i < size; ++i)
          total[i] += std::exchange(partial[i], 0);
      }
    }
    for (std::size_t j = 0; j < states; ++j) homes_[j].store(result(j), 0);
  }

 private:
  // The memory of one step's value, which comes from or goes to position t of a sequence.
  struct Home {
    std::byte* data;
    std::size_t bytes;
    void load(const std::byte* all, std::size_t t) const {
      std::memcpy(data, all + t * bytes, bytes);
    }
    void store(std::byte* all, std::size_t t) const { std::memcpy(all + t * bytes, data, bytes); }
  };
  std::size_t bytes_of(const Shape& shape) const {
    return shape.rows() * row_stride(shape, dtype_) * size_of(dtype_);
  }

  Dtype dtype_;
  std::vector<Home> homes_;  // of the inputs, and then of the sums
  std::vector<Loop::Result> results_;
  std::unique_ptr<Plan> plan_;
};

void prepare_loop(Call& call, Dtype dtype) {
  with_type(dtype, [&]<class T>(T) {
    call.kernel = [](const Call& c) {
      const Body& body = *c.settings.as<Loop>().body;
      body.runners[dtype_of<T> == f32].use([&](std::shared_ptr<Runner>& runner) {
        if (!runner) runner = std::make_shared<Runner>(body, dtype_of<T>);
        runner->run<T>(c);
      });
    };
  });
}

}  // namespace tapegrad::loop
