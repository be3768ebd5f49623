#pragma once

namespace tapegrad {

// The whole `tapegrad` command, over every model file that is linked into the program. Returns the
// exit status: 0 done, 1 failed check or failed run, 2 bad usage or bad input.
int run_command(int argc, char** argv);

}  // namespace tapegrad
