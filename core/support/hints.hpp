// Hints to the compiler, which affect only speed.
#pragma once

// These ask it to copy a function into its callers, not to, or to copy those that it calls into it.
#define TAPEGRAD_INLINE [[gnu::always_inline]] inline
#define TAPEGRAD_APART [[gnu::noinline]]
#define TAPEGRAD_FLATTEN [[gnu::flatten]]
// Stronger than [[likely]], with which values leave their registers for the sake of the other path.
#define TAPEGRAD_USUALLY(condition) __builtin_expect_with_probability(bool(condition), true, 0.999)
