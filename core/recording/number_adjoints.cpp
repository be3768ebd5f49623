#include <algorithm>
#include <utility>

#include <tapegrad/core/recording/number_adjoints.hpp>

namespace tapegrad {

void NumberAdjoints::start(Index last) {
  for (std::vector<std::size_t>* list : {&waiting_, &finished_}) {
    for (; !list->empty(); list->pop_back()) close(list->back());
  }
  last_ = last;
  if (origins_.size() <= last / page_size) origins_.resize(last / page_size + 1, closed);
}

std::optional<NumberAdjoints::Page> NumberAdjoints::next_page(Index kept) {
  if (!finished_.empty() && finished_.back() * page_size > kept) {
    close(finished_.back());
    finished_.pop_back();
  }
  if (waiting_.empty()) return {};
  const std::size_t page = finished_.emplace_back(waiting_.front());
  std::ranges::pop_heap(waiting_);
  waiting_.pop_back();
  const std::size_t first = page * page_size;
  return Page{first, std::min(first + page_size, last_ + 1), address(origins_[page], first)};
}

std::uintptr_t NumberAdjoints::open(std::size_t page) {
  if (spare_.empty()) spare_.push_back(memory_.emplace_back(new Memory)->adjoints);
  waiting_.push_back(page);
  std::ranges::push_heap(waiting_);
  double* const adjoints = spare_.back();
  spare_.pop_back();
  const std::size_t first = page * page_size;
  std::fill_n(adjoints, std::min(page_size, last_ + 1 - first), unreached);
  return origins_[page] = std::bit_cast<std::uintptr_t>(adjoints) - first * sizeof(double);
}

void NumberAdjoints::close(std::size_t page) {
  spare_.push_back(address(std::exchange(origins_[page], closed), page * page_size));
}

}  // namespace tapegrad
