// How terms are written, in plain text and in LaTeX at once.
#pragma once

#include <tapegrad/models/tools/explain/tidy.hpp>

namespace tapegrad::explaining {

Maths symbol(std::string name);
Maths derivative(const Maths& of, const Maths& by);
Maths numeral(double value);
double number_in(std::string_view text);  // whatever the locale
// Replaces each character that is a key.
std::string escaped(std::string_view text, const std::map<char, const char*>& replacements);

struct Writer {
  const Terms& terms;
  bool columns;
  std::vector<Var> mentioned{};  // the named terms in what has been written

  Maths formula(Var term) { return spelled_out(term); }
  Maths as_one_word(Var term) { return operand(term, Binding::atom); }

 private:
  enum class Binding { comparison, sum, product, matmul, power, atom };
  struct Phrase : Maths {
    Binding binding = Binding::atom;
  };

  Phrase phrase(Var term);
  Phrase spelled_out(Var term);
  Phrase operand(Var term, Binding loosest);
  Phrase factor(Var term, Binding loosest);
  Phrase call(Var term);
  bool is_onehot(Var term) const;
  std::vector<std::string> settings(Var term) const;
  static Phrase enclosed(const Phrase& inner, Binding loosest);
  static Phrase compose(Binding binding, const char* text, const char* latex, const Maths& a,
                        const Maths& b = {});
};

}  // namespace tapegrad::explaining
