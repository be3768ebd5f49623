#pragma once

namespace tapegrad {

enum class Task { classify, regress, unsupervised };  // the last has no target

inline const char* to_string(Task task) {
  return task == Task::classify ? "classify" : task == Task::regress ? "regress" : "unsupervised";
}

}  // namespace tapegrad
