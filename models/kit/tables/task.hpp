#pragma once

namespace tapegrad {

enum class Task { classify, regress };

inline const char* to_string(Task task) { return task == Task::classify ? "classify" : "regress"; }

}  // namespace tapegrad
