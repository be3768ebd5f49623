// Nonlinear least squares with standard errors, on problems from NIST's Statistical Reference
// Datasets (https://www.itl.nist.gov/div898/strd/nls/nls_main.shtml). From both of a problem's
// starting points, every parameter and standard error has to match 6 certified digits.
// L-BFGS is tried on the same sums of squares, and may claim to have converged only at the minimum.
#include <fstream>
#include <sstream>

#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;
using tg::Var;

namespace {

using Coefficients = const std::vector<Var>&;

Var bell(Var x, Var height, Var centre, Var width) {
  return height * exp(-square((x - centre) / width));
}

const std::map<std::string, Var (*)(Coefficients, Var)> curves{
    {"BoxBOD", [](Coefficients b, Var x) { return b[0] * (1 - exp(-b[1] * x)); }},
    {"Chwirut2", [](Coefficients b, Var x) { return exp(-b[0] * x) / (b[1] + b[2] * x); }},
    {"DanWood", [](Coefficients b, Var x) { return b[0] * pow(x, b[1]); }},
    {"Gauss1",
     [](Coefficients b, Var x) {
       return b[0] * exp(-b[1] * x) + bell(x, b[2], b[3], b[4]) + bell(x, b[5], b[6], b[7]);
     }},
    {"Kirby2", [](Coefficients b,
                  Var x) { return (b[0] + x * (b[1] + x * b[2])) / (1 + x * (b[3] + x * b[4])); }},
    {"Lanczos3",
     [](Coefficients b, Var x) {
       return b[0] * exp(-b[1] * x) + b[2] * exp(-b[3] * x) + b[4] * exp(-b[5] * x);
     }},
    {"MGH09",
     [](Coefficients b, Var x) { return b[0] * x * (x + b[1]) / (x * (x + b[2]) + b[3]); }},
    {"MGH10", [](Coefficients b, Var x) { return b[0] * exp(b[1] / (x + b[2])); }},
    {"Misra1a", [](Coefficients b, Var x) { return -b[0] * expm1(-b[1] * x); }},
    {"Thurber",
     [](Coefficients b, Var x) {
       return (b[0] + x * (b[1] + x * (b[2] + x * b[3]))) /
              (1 + x * (b[4] + x * (b[5] + x * b[6])));
     }},
};

struct Problem {
  std::array<std::vector<double>, 2> starts;
  std::vector<double> values, errors, x, y;
};

// A parameter's line is "b1 = start start value error", and an observation's is "y x".
Problem read_problem(std::istream& file) {
  Problem problem;
  for (std::string line, name, equals; std::getline(file, line);) {
    std::array<double, 4> n{};
    if (std::istringstream(line) >> name >> equals >> n[0] >> n[1] >> n[2] >> n[3] &&
        equals == "=") {
      problem.starts[0].push_back(n[0]);
      problem.starts[1].push_back(n[1]);
      problem.values.push_back(n[2]);
      problem.errors.push_back(n[3]);
    } else if (std::istringstream(line) >> n[0] >> n[1]) {
      problem.y.push_back(n[0]);
      problem.x.push_back(n[1]);
    }
  }
  return problem;
}

tg::Tensor as_tensor(const std::vector<double>& values) { return {{values.size()}, values}; }

// The fewest digits that agree, of the 11 that are certified.
double digits(const tg::Tensor& found, const std::vector<double>& certified) {
  const tg::Tape tape;
  return -log10(max(abs(Var(found) / as_tensor(certified) - 1)) + 1e-11).item();
}

}  // namespace

int main() {
  bool all_match = true;
  fmt::print("problem   start  iterations  digits of values  of standard errors  L-BFGS\n");
  for (const auto& entry : curves) {
    const std::string& name = entry.first;
    const auto curve = entry.second;
    std::ifstream file(tg::data_dir() / "nist" / (name + ".dat"));
    if (!file) {
      fmt::print("SKIPPED: curve_fit (needs nist/{}.dat)\n", name);
      return all_match ? 77 : 1;
    }
    const Problem problem = read_problem(file);
    const tg::Tensor x = as_tensor(problem.x), y = as_tensor(problem.y);
    for (const std::size_t start : {0, 1}) {
      const tg::Parameter b(as_tensor(problem.starts[start]));
      const auto fit = tg::levenberg_marquardt({b}, [&] { return curve(unbind(b), x) - y; });
      const tg::Tensor values = b.value(), errors = fit.standard_errors[0];

      const double of_values = digits(values, problem.values),
                   of_errors = digits(errors, problem.errors);
      b.set(as_tensor(problem.starts[start]));
      const auto other = tg::lbfgs({b}, [&] { return sum(square(curve(unbind(b), x) - y)); });
      const bool is_there = other.loss <= fit.loss * (1 + 1e-6);
      fmt::print("{:8} {:6} {:11} {:17.1f} {:19.1f}  {}\n", name, start + 1, fit.iterations,
                 of_values, of_errors,
                 !other.converged() ? to_string(other.stop)
                 : is_there         ? "the same minimum"
                                    : "WRONG");
      if (!fit.converged()) fmt::print("  stopped because {}\n", fit.stop);
      all_match = all_match && (is_there || !other.converged()) && fit.converged() &&
                  of_values >= 6 && of_errors >= 6;
    }
  }
  return all_match ? 0 : 1;
}
