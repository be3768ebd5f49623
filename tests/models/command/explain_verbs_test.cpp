#include "support/shell.hpp"

TEST_CASE("graph draws what its flags ask for") {
  CHECK_THAT(shell("tapegrad graph xor").out, Has("digraph") && !Has("dL/dW1"));
  CHECK_THAT(shell("tapegrad graph xor --backward").out, Has("<b>dL/dW1</b> = d1 a0^T"));
  CHECK_THAT(shell("tapegrad graph xor --backward --as-coded").out, Has("= a0^T d1"));
  CHECK_THAT(shell("tapegrad graph mlp --plan --batch 500").out,
             Has("one loop: 500 rows") && Has("in place"));
  CHECK(shell("tapegrad graph xor --plan --backward").status == 2);
}

TEST_CASE("explain follows the flags of a training step") {
  CHECK_THAT(shell("tapegrad explain xor --l2 0.25").out, Has("0.5 * W1"));
  CHECK_THAT(shell("tapegrad explain xor --batch 3").out, Has("x [2, 3]"));
  CHECK_THAT(shell("tapegrad explain xor --row 3 --json").out, Has(R"("value":[1.0,0.0])"));
  CHECK_THAT(shell("tapegrad explain xor --row 5").err, Has("only 4 rows"));
}
