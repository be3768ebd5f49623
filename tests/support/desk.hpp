#pragma once

#include <nlohmann/json.hpp>

#include <tapegrad/models/kit/model.hpp>

#include "support/shell.hpp"
#include "support/tables.hpp"

// A folder with t.csv in it.
struct Desk : Scratch {
  Desk() { write("t.csv", made_up_table(200)); }
  void write(const std::string& name, const std::string& text) const {
    tg::write_atomically(*this / name, text);
  }
  Ran run(const std::string& command) const { return shell(command, path); }
  nlohmann::json json(const std::string& command) const {
    const Ran ran = run(command + " --json");
    INFO(ran.err);
    REQUIRE(ran.status == 0);
    return nlohmann::json::parse(ran.out);
  }
  std::string failure(const std::string& command, int status) const {
    const Ran ran = run(command);
    CAPTURE(command, ran.err);
    CHECK(ran.status == status);
    CHECK(ran.out.empty());
    return ran.err;
  }
  bool has(const std::string& name) const { return std::filesystem::exists(*this / name); }
};
