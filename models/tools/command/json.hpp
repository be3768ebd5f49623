#pragma once

#include <nlohmann/json.hpp>

namespace tapegrad::command {

using Json = nlohmann::json;

inline std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace tapegrad::command
