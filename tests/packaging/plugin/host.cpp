// Loads and unloads the plug-in, after which none of its threads may be left.
#include <chrono>
#include <filesystem>
#include <thread>

#include <dlfcn.h>

int main(int, char** argv) {
  for (int round = 0; round < 20; ++round) {
    void* plugin = dlopen(argv[1], RTLD_NOW);
    if (!plugin || reinterpret_cast<int (*)()>(dlsym(plugin, "count_in_parallel"))() != 100)
      return 1;
    dlclose(plugin);
    if (dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD)) return 2;  // it stayed, so this shows nothing
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}) == 1 ? 0 : 3;
}
