#include <tapegrad/core/recording/recording.hpp>

namespace tapegrad {

Observer::Observer() : outer_(std::exchange(innermost_, this)) {
  for (Recording* tape = detail::innermost; tape; tape = tape->outer) tape->nodes.close_short_way();
}

Observer::~Observer() {
  Observer** link = &innermost_;
  while (*link && *link != this) link = &(*link)->outer_;
  if (*link) *link = outer_;
}

}  // namespace tapegrad
