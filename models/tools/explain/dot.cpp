// Pictures of a derivation and of a plan, in Graphviz's DOT.
#include <set>
#include <sstream>

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/graphviz.hpp>
#include <fmt/ranges.h>

#include <tapegrad/core/check/provenance.hpp>
#include <tapegrad/core/plan/graph.hpp>
#include <tapegrad/models/tools/explain/notation.hpp>

namespace tapegrad {
namespace {

using Role = Explanation::Role;

// Each vertex and edge holds its DOT attributes.
struct Look {
  std::string attributes;
};
using Drawing = boost::adjacency_list<boost::vecS, boost::vecS, boost::bidirectionalS, Look, Look>;

// Roles differ in outline as well as in colour, for grey print.
struct Style {
  const char *legend, *outline, *fill, *ink;
};
const Style& style_of(Role role) {
  static constexpr std::array<Style, 5> styles{
      {{"data", "shape=ellipse, style=filled, margin=0.02", "#e8eaed", "#5f6368"},
       {"parameter", "shape=box, style=\"filled,bold\"", "#cfe2ff", "#1f5fbf"},
       {"forward", "shape=box, style=\"filled,rounded\"", "#ffffff", "#3c4043"},
       {"gradient", "shape=note, style=filled", "#ffe8d1", "#c2570c"},
       {"update", "shape=box3d, style=filled", "#d5f0dc", "#1e7b3c"}}};
  return styles[static_cast<std::size_t>(role)];
}

std::string html(std::string_view text) {
  return explaining::escaped(text, {{'&', "&amp;"},
                                    {'<', "&lt;"},
                                    {'>', "&gt;"},
                                    {'"', "&quot;"},
                                    {'\\', "\\\\"},
                                    {']', "&#93;"}});
}

// `label` and `detail` are HTML.
Look box(Role role, const std::string& label, const std::string& detail, bool heavy = false) {
  const Style& style = style_of(role);
  const std::string below =
      detail.empty() ? "" : R"(<br/><font point-size="11" color="#5f6368">)" + detail + "</font>";
  return {fmt::format(R"({}, fillcolor="{}", color="{}", {}label=<{}{}>)", style.outline,
                      style.fill, style.ink, heavy ? "penwidth=2, " : "", label, below)};
}

std::string shape_text(const Shape& shape) {
  return shape.rank() > 0 ? html(to_string(shape)) : "";
}

std::string dot_of(const Drawing& drawing, const std::set<Role>& roles, const std::string& caption,
                   const std::string& layout) {
  std::string legend;
  for (const Role role : roles) {
    const Style& style = style_of(role);
    legend += fmt::format(R"(<td border="1" bgcolor="{}" color="{}">{}</td>)", style.fill,
                          style.ink, style.legend);
  }
  const auto look = [&](std::ostream& out, const auto& item) {
    out << " [" << drawing[item].attributes << "]";
  };
  std::ostringstream dot;
  dot.imbue(std::locale::classic());
  boost::write_graphviz(dot, drawing, look, look, [&](std::ostream& out) {
    out << "graph [fontname=Helvetica, fontsize=12, nodesep=0.25, ranksep=0.35, pad=0.15, "
        << R"(label=<<table border="0" cellspacing="8" cellpadding="4"><tr>)" << legend << "<td>"
        << caption << "</td></tr></table>>];\n"
        << "node [fontname=Helvetica, fontsize=15, height=0.4, margin=\"0.12,0.09\"];\n"
        << "edge [color=\"#3c4043\", arrowsize=0.7];\n"
        << layout;
  });
  return dot.str();
}

// Values flow to the right, and gradients back to the left.
std::string draw(const Explanation& explanation) {
  Drawing drawing;
  std::set<Role> roles;
  for (const Explanation::Line& line : explanation.lines) {
    roles.insert(line.role);
    std::string label = "<b>" + html(line.name.text) + "</b>";
    if (!line.formula.text.empty()) label += " = " + html(line.formula.text);
    std::string detail = shape_text(line.value.shape());
    if (!line.meaning.text.empty()) detail.insert(0, html(line.meaning.text) + "  ");
    const auto self = add_vertex(box(line.role, label, detail, line.is_answer), drawing);
    for (const std::size_t used : std::set(line.uses.begin(), line.uses.end())) {
      if (line.role != Role::backward) {
        add_edge(used, self,
                 {explanation.lines[used].role == Role::forward ? "weight=8" : "weight=1"},
                 drawing);
      } else if (explanation.lines[used].role == Role::backward) {
        add_edge(self, used, {R"(dir=back, color="#c2570c", penwidth=1.6, weight=4)"}, drawing);
      } else {
        add_edge(used, self, {R"(style=dashed, color="#9aa0a6", minlen=0, weight=0)"}, drawing);
      }
    }
  }
  const std::string caption =
      std::string(roles.contains(Role::backward) ? "Dashed: a value that the backward pass reads. "
                                                 : " ") +
      (explanation.columns ? "Examples are columns." : "");
  return dot_of(drawing, roles, caption, "rankdir=LR;\n");
}

class PlanPicture {
 public:
  PlanPicture(const std::function<Var()>& f, const ExplainOptions& options)
      : scope_(options.dtype, Tape::ShapesOnly{}), tape_(current_tape()) {
    const Var result = tape_.at(tape_.index_of(f()));
    if (options.optimizer) options.optimizer->minimize(result);
    plan::compile_graph(graph_, tape_, {&result, 1});
    for (plan::Id id = 0; id < graph_.size(); ++id) ++users_[buffer_of(graph_[id])];
  }

  std::string dot() {
    Drawing drawing;
    std::set<Role> roles;
    std::map<plan::Id, std::size_t> vertex_of;
    for (plan::Id id = 0; id < graph_.size(); ++id) {
      if (is_number(graph_[id])) continue;
      roles.insert(role_of(graph_[id]));
      vertex_of[id] = add_vertex(look_of(graph_[id]), drawing);
      for (const plan::Operand& input : graph_[id].inputs) {
        if (!vertex_of.contains(input.value)) continue;
        const std::size_t from = vertex_of[input.value], to = vertex_of[id];
        const Role source = role_of(graph_[input.value]);
        const bool is_reread = source < Role::backward && role_of(graph_[id]) >= Role::backward;
        if (!edge(from, to, drawing).second)
          add_edge(from, to, {is_reread ? R"(style=dashed, color="#9aa0a6")" : "weight=4"},
                   drawing);
      }
    }
    std::string loops;
    for (const plan::Block& block : graph_.blocks) {
      if (block.extent == 0) continue;
      loops += fmt::format(
          "subgraph cluster_{} {{ style=\"rounded,filled\"; color=\"#8e6bbf\"; "
          "fillcolor=\"#f7f3fc\"; labelloc=t; labeljust=l; label=\"one loop: {} rows, in tiles of "
          "{}\";",
          &block - graph_.blocks.data(), block.extent, std::min(block.tile, block.extent));
      for (const plan::Id id : block.steps) loops += fmt::format(" {};", vertex_of.at(id));
      loops += " }\n";
    }
    return dot_of(drawing, roles, "Values with the same buffer number share memory.", loops);
  }

 private:
  using Buffer = std::tuple<plan::Space, std::uint32_t, std::size_t>;
  static Buffer buffer_of(const plan::Value& value) {
    return {value.space, value.space == plan::Space::main ? 0 : value.block, value.offset};
  }
  const Provenance::Origin& origin(const plan::Value& value) const {
    return provenance_.of(tape_.at(value.node));
  }
  bool is_number(const plan::Value& value) const {
    return (value.op == &number_op || value.op == &literal_op) && origin(value).name.empty();
  }
  Role role_of(const plan::Value& value) const {
    if (value.inputs.empty()) return value.home ? Role::parameter : Role::data;
    if (value.home) return Role::update;
    return origin(value).rule_of.is_recorded() ? Role::backward : Role::forward;
  }

  Look look_of(const plan::Value& value) {
    const std::string name =
        explaining::symbol(value.home ? value.home->name : origin(value).name).text;
    std::string work = value.inputs.empty() ? "" : html(value.op->name);
    if (value.op->kind == Kind::matmul && value.inputs.size() > 2)
      work = value.inputs.size() == 3 ? "fused matmul + add" : "fused matmul, scale + add";
    std::vector<std::string> numbers;
    for (const plan::Operand& input : value.inputs) {
      if (is_number(graph_[input.value]))
        numbers.push_back(explaining::numeral(tape_.nodes[graph_[input.value].node].number).text);
    }
    if (!numbers.empty()) work += " (" + fmt::to_string(fmt::join(numbers, ", ")) + ")";
    if (name.empty() && work.empty()) work = value.home ? "state" : "input";

    std::string detail = shape_text(value.shape);
    if (value.home) {
      if (!value.inputs.empty()) detail += "  in place";
    } else if (users_[buffer_of(value)] > 1) {
      const std::size_t number =
          shared_.try_emplace(buffer_of(value), shared_.size() + 1).first->second;
      detail += fmt::format(R"(  <font color="#6a3fb0"><b>buffer {}</b></font>)", number);
    }
    const std::string label =
        name.empty() ? work : "<b>" + html(name) + "</b>" + (work.empty() ? "" : ": " + work);
    return box(role_of(value), label, detail);
  }

  Provenance provenance_;
  Tape scope_;
  Recording& tape_;
  plan::Graph graph_;
  std::map<Buffer, std::size_t> users_, shared_;
};

}  // namespace

std::string to_dot(const std::function<Var()>& f, Picture picture, ExplainOptions options) {
  if (picture == Picture::plan) return PlanPicture(f, options).dot();
  options.each_op = true;
  options.backward = picture == Picture::backward;
  options.optimizer = nullptr;
  return draw(explain(f, options));
}

}  // namespace tapegrad
