#include <tapegrad/models/tools/command/command.hpp>

int main(int argc, char** argv) { return tapegrad::run_command(argc, argv); }
