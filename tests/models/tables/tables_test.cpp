#include <cmath>
#include <functional>

#include <tapegrad/core/files/file_io.hpp>
#include <tapegrad/models/kit/tables/csv_output.hpp>
#include <tapegrad/models/kit/tables/dataset.hpp>

#include "support/catch.hpp"

namespace {

using Strings = std::vector<std::string>;
using tg::Targets;
using tg::Task;

tg::Dataset read(const std::string& text, const tg::TableOptions& options = {}) {
  return tg::make_dataset(tg::parse_table(text, "t.csv", {}, options.dialect), options);
}
std::string refusal(const std::string& text, const tg::TableOptions& options = {}) {
  return error_of([&] { read(text, options); });
}
tg::Dataset read_for(const tg::Schema& schema, const std::string& text,
                     Targets targets = Targets::ignored) {
  const Scratch folder;
  tg::write_atomically(folder / "new.csv", text);
  return tg::read_dataset(folder / "new.csv", schema, targets);
}

// On one line, with NaN spelled out so that it can be compared.
std::string flat(const tg::Tensor& tensor) {
  std::string text;
  for (const double value : tensor.to_vector())
    text += fmt::format("{}{}", text.empty() ? "" : " ", value);
  return text;
}
std::string rows(int count, const std::function<std::string(int)>& row) {
  std::string text;
  for (int i = 0; i < count; ++i) text += row(i) + "\n";
  return text;
}

}  // namespace

TEST_CASE("real tables read to their true counts") {
  struct Known {
    std::string file;
    std::size_t rows, features, classes, incomplete_rows = 0;
    tg::TableOptions options{};
  };
  const std::vector<Known> tables{
      {"seeds_dataset.txt", 210, 7, 3},
      {"tables/seeds_kaggle_style_header_210x8.csv", 210, 7, 3, 0, {"Class (1, 2, 3)"}},
      {"tables/seeds_kaggle_trailing_empty_columns.csv", 210, 7, 3},
      {"tables/seeds_bom_semicolon_id.csv", 210, 7, 3},
      {"tables/seeds_latin1_semicolon.csv", 210, 7, 3},
      {"tables/seeds_damaged_missing_label.csv", 209, 7, 3},
      {"tables/penguins_na_text_columns.csv", 344, 7, 3, 11, {"species"}},
      {"tables/winequality_red_semicolon_quoted_header.csv",
       1599,
       11,
       0,
       0,
       {.task = Task::regress}},
      {"tables/iris_trailing_blank_line.data", 150, 4, 3},
      {"tables/auto_mpg_whitespace_question_marks.data", 398, 7, 0, 6, {"1"}},
      {"tables/abalone_text_first_column.csv", 4177, 8, 0},
      {"tables/sonar_60_features.csv", 208, 60, 2},
      {"tables/ionosphere_constant_column.csv", 351, 34, 2},
      {"tables/ecoli_spaces_tiny_classes.data", 336, 7, 8},
      {"tables/sao_paulo_traffic_semicolon_decimal_comma.csv", 135, 17, 0}};
  for (const Known& known : tables) {
    NEEDS_DATA(known.file)
    INFO(known.file);
    const tg::Dataset data = tg::read_dataset(data_file(known.file), known.options);
    CHECK(data.x.shape() == tg::Shape{known.rows, data.schema.inputs()});
    CHECK(data.schema.features.size() == known.features);
    CHECK(data.schema.classes.size() == known.classes);
    const std::string missing = fmt::format("missing values in {} rows", known.incomplete_rows);
    if (known.incomplete_rows > 0)
      CHECK_THAT(describe(data), Has(missing));
    else
      CHECK_THAT(describe(data), !Has("missing"));
    const tg::Schema saved = tg::schema_from_json(to_json(data.schema));
    CHECK(saved == data.schema);
    CHECK(flat(tg::read_dataset(data_file(known.file), saved, Targets::required).x) ==
          flat(data.x));
  }
  const std::string shifted = "tables/seeds_damaged_shifted_cells.csv";
  NEEDS_DATA(shifted)
  CHECK_THAT(error_of([&] { tg::read_dataset(data_file(shifted)); }), Has("line 9, column 10"));
}

TEST_CASE("a table reads the same however it was saved") {
  const std::string text =
      GENERATE(as<std::string>{}, "a,b,y\n1.5,-2,p\n3,4,q\n5,6,p\n", "1.5,-2,p\r3,4,q\r5,6,p",
               "\xEF\xBB\xBF"
               "a;b;y\r\n1,5;-2;p\r\n3;4;q\r\n5;6;p\r\n",
               "1,5;-2;p\n3;4;q\n5;6;p", "a 1\tb 2\ty\n1.5\t-2\tp\n3\t4\tq\n5\t6\tp\n",
               "  1.5   -2 p\n3\t\t4 q \n5 6\t\"p\"\n", "a|b|y\n15e-1|-2.|p\n+3|4.0|q\n5|6|p\n",
               "\"a, \"\"A\"\"\",\"b\nB\",y\n\"1,5\", -2 , \"p\" \n3,4,q\xC2\xA0\n5,6,p\n",
               "a,b,y,,\n\n1.5,-2,p, ,\n,,,,\n3,4,q\n5,6,p,,,\n \n",
               "My results, May 2020\n\na,b,y\n1.5,-2,p\n3,4,q\n5,6,p\n",
               "Results,,\na,b,y\n1.5,-2,p\n3,4,q\n5,6,p\n", "Results\n1.5,-2,p\n3,4,q\n5,6,p\n",
               "sep=;\na;b;y\n1.5;-2;p\n3;4;q\n5;6;p\n", ",a,b,y\n7,1.5,-2,p\n2,3,4,q\n4,5,6,p\n");
  INFO(text);
  const tg::Dataset data = read(text);
  CHECK(flat(data.x) == "1.5 -2 3 4 5 6");
  CHECK(flat(data.y) == "0 1 0");
  CHECK(data.schema.classes == Strings{"p", "q"});
}

TEST_CASE("text is one-hot coded, and what is missing is NaN") {
  const tg::Dataset data = read("size,colour,y\n?,red,10\n2,NA,9.0\n3,blue,\n,blue,9\n");
  CHECK(flat(data.x) == "nan 0 1 2 nan nan nan 1 0");
  CHECK(flat(data.y) == "1 0 0");
  CHECK(data.schema.classes == Strings{"9", "10"});
  CHECK(describe(data) ==
        "3 rows, 2 features (3 inputs after one-hot coding); target 'y'; classify, 2 classes; "
        "missing values in 3 rows; left out: 1 row without a target");
}

TEST_CASE("labels are in natural order, and spellings of one label are merged") {
  CHECK(read("x,y\n1,c10\n1,c9\n1,c9\n").schema.classes == Strings{"c9", "c10"});
  CHECK(read("x,y\n1,AA\n1,Aa\n1,a\n1,A\n").schema.classes == Strings{"A", "AA", "Aa", "a"});
  const tg::Dataset data = read("x,y\n1,YES.\n1,no\n1,Yes\n1,Yes\n");
  CHECK(data.schema.classes == Strings{"Yes", "no"});
  CHECK(flat(data.y) == "0 1 0 0");
  CHECK_THAT(data.notes.at(0), Has("'YES.' and 'Yes'"));
  CHECK_THAT(refusal("x,y\n1,tea\n1,caf\xE9\n"), Has("line 3, column 2") && Has("--encoding"));
  CHECK(read("caf\xE9,y\n1,p\n2,q\n").schema.features[0].name == "caf\uFFFD");
}

TEST_CASE("numbers are read as people write them") {
  const auto column = [](const std::string& one, const std::string& two, char decimal = 0) {
    return flat(
        read(fmt::format("a;y\n{};p\n{};q\n", one, two), {.dialect = {.decimal = decimal}}).x);
  };
  CHECK(column("1,234.5", "2") == "1234.5 2");
  CHECK(column("1.234,5", "1.000") == "1234.5 1000");
  CHECK(column("1 234 567", "1'000") == "1234567 1000");
  CHECK(column("-$1.50", "$2") == "-1.5 2");
  CHECK(column("9,5 %", "\u22123 %") == "9.5 -3");
  CHECK(column("1.644", "960", ',') == "1644 960");
  CHECK(column("1.644", "960", '.') == "1.644 960");
  CHECK(flat(read("a,y\n\"1,234\",p\n2,q\n").x) == "1234 2");
  CHECK(flat(read("a;b;y\n1.234;0,5;p\n2;1;q\n").x) == "1234 0.5 2 1");

  // One new row cannot show its own decimal mark, so the training table's holds.
  const tg::Schema german = read("a;b;y\n1.234,5;9%;p\n2;8%;q\n").schema;
  CHECK(flat(read_for(german, "a;b\n1.644;7%\n").x) == "1644 7");
  CHECK_THAT(error_of([&] { read_for(german, "a;b\n1;0,07\n"); }), Has("'%' in training"));
}

// The seconds are those of `date -u +%s`.
TEST_CASE("dates become seconds, and are never guessed") {
  const auto table = [](const std::string& one, const std::string& two) {
    return fmt::format("when;y\n{};p\n{};q\n", one, two);
  };
  for (const auto& [one, two] : {std::pair("2024-02-29", "2024-03-01 13:30"),
                                 {"2024-02-29T00:00:00Z", "2024-03-01T13:30:00.0+02:00"},
                                 {"29.02.2024", "1.3.2024 13:30:00"},
                                 {"2/29/2024", "3/1/2024 1:30 PM"},
                                 {"29 Feb 2024", "1 March 2024 13:30"}}) {
    CHECK(flat(read(table(one, two)).x) == "1709164800 1709299800");
  }
  const std::string unclear = table("01/02/2024", "02/03/2024");
  CHECK_THAT(refusal(unclear), Has("line 2") && Has("--dates %d/%m/%Y or --dates %m/%d/%Y"));
  const tg::Schema day_first = read(unclear, {.dialect = {.dates = "%d/%m/%Y"}}).schema;
  CHECK(flat(read_for(day_first, "when\n01/03/2024\nNA\n").x) == "1709251200 nan");
  CHECK(read(unclear, {.categorical = "when"}).schema.inputs() == 2);
  CHECK_THAT(refusal(table("2023-02-27", "2023-02-28") + "2023-02-29;p\n"),
             Has("line 4, column 1 ('when'): '2023-02-29' is not a date"));
}

TEST_CASE("headers are told from rows") {
  const auto has_header = [](const std::string& text) {
    return tg::parse_table(text, "t").has_header;
  };
  const std::string words = "red,round,yes\nblue,flat,no\nred,flat,yes\n";
  CHECK(has_header("colour,shape,good\n" + words));
  CHECK_FALSE(has_header(words));
  const std::string numbers = rows(12, [](int i) { return fmt::format("0.{},7,{}", i, i % 2); });
  CHECK(has_header("0,1,2\n" + numbers));
  CHECK(has_header("2019,2020,label\n" + numbers));
  CHECK_FALSE(has_header("NA,?,1\n" + numbers));
  CHECK_FALSE(has_header("1,2,3\n4,5,6\n"));
  const std::string unclear = "400,9,650\n" + numbers;
  CHECK_THAT(refusal(unclear), Has("line 1") && Has("add --header or --no-header"));
  CHECK(read(unclear, {.dialect = {.header = true}}).x.shape()[0] == 12);
  CHECK(read(unclear, {.dialect = {.header = false}}).x.shape()[0] == 13);
  CHECK(read("a,a,y\n1,2,3\n4,5,6\n").schema.features[1].name == "a.1");
}

TEST_CASE("damaged and ambiguous tables are refused with line and column") {
  CHECK_THAT(refusal("a,b,y\n1,2,p\n\n3,q\n4,5,q\n"),
             Has("t.csv, line 4, column 3: this row has 2"));
  CHECK_THAT(refusal("a,b,y\r\n1,2,p\r\n3,4,5,q\r\n4,5,q"), Has("line 3, column 4"));
  CHECK_THAT(refusal("3,q\n1,2,p\n4,5,q\n"), Has("this row has 3 cells where the first has 2"));
  CHECK_THAT(refusal("a,b,y,\n1,2,p,\n3,,4,q\n4,5,q,\n"), Has("line 3, column 4: a value lies"));
  CHECK_THAT(refusal("a,y\n1,\"p\np\"\n2,q\nten,q\n"), Has("line 5, column 1 ('a'): 'ten'"));
  CHECK_THAT(refusal("1,oops,0\n2,3,1\n4,5,0\n"), Has("line 1, column 2: 'oops'"));
  CHECK_THAT(refusal("a,y\n1,0\n2,1\n3,l\n"), Has("line 4, column 2 ('y'): 'l'"));
  CHECK_THAT(refusal("a,y\n1,0\n2,1\ninf,1\n"), Has("'inf' is not a plain, finite number"));
  CHECK_THAT(refusal("a,y\n1,0\n2,1\n1e999,1\n"), Has("'1e999'"));
  CHECK_THAT(refusal("a,y\n1,p\n2,\"q\n3,q\n"), Has("line 3, column 2: this quote is never"));
  CHECK_THAT(refusal("a;y\n1,234;p\n2;q\n"), Has("line 2, column 1 ('a'): the mark in '1,234'"));
  CHECK_THAT(refusal("a;y\n1.5;p\n2,5;q\n"), Has("line 3, column 1"));
  CHECK_THAT(
      refusal("a,y\n$1,p\n$2,q\n$3,p\n" + rows(30, [](int i) { return fmt::format("{}%,p", i); })),
      Has("line 5, column 1 ('a'): '0%'"));
  CHECK_THAT(refusal("a,y\n" + rows(30,
                                    [](int i) {
                                      return i % 3 ? fmt::format("({}.5),p", i)
                                                   : fmt::format("{}.5,q", i);
                                    })),
             Has("line 3, column 1 ('a'): '(1.5)'"));
  CHECK_THAT(refusal("town,a,y\nAsh,1,2\nElm,3,4\nTotal,4,6\n"),
             Has("line 4, column 1 ('town'): a row of totals"));
  CHECK_THAT(refusal(std::string("a\0,\0b\0", 6)), Has("save it as CSV UTF-8"));
  CHECK_THAT(refusal(" \n"), Has("is empty"));
  CHECK_THAT(refusal("a,y\n"), Has("no rows"));
  CHECK_THAT(refusal("1\n2\n"), Has("one column"));
}

TEST_CASE("identifiers and row numbers are left out, and features that resemble them are not") {
  const auto with_column = [](const std::string& name, const std::function<std::string(int)>& cell,
                              Task task = Task::regress) {
    return describe(
        read(name + ",a,y\n" +
                 rows(30, [&](int i) { return fmt::format("{},{},{}", cell(i), i % 7, i / 15); }),
             {.task = task}));
  };
  const auto from = [](int start) { return [=](int i) { return std::to_string(start + i); }; };
  CHECK_THAT(with_column("Obs", from(1)), Has("'Obs' (an identifier)"));
  CHECK_THAT(error_of([&] { with_column("Sample", from(1001), Task::classify); }),
             Has("add --ignore 1, or --keep 1"));
  CHECK_THAT(with_column("Obs", [](int i) { return std::to_string(i + i / 20); }),
             Has("1 feature;"));
  const std::string unnamed =
      rows(30, [](int i) { return fmt::format("{},{},0.{}", i + 1, i % 7, i); });
  CHECK_THAT(describe(read(unnamed)), Has("'column 1' (row numbers)"));
  CHECK_THAT(describe(read(unnamed, {.keep = "1"})), Has("2 features"));
  CHECK_THAT(with_column("LIPID", [](int i) { return std::to_string(i * 7); }), Has("2 features"));
  CHECK_THAT(with_column("PassengerId", from(892)), Has("'PassengerId' (an identifier)"));
  CHECK_THAT(with_column("who", [](int i) { return fmt::format("P{}", i); }), Has("an identifier"));
  CHECK_THAT(with_column("note", [](int) { return ""; }), Has("'note' (empty)"));
  CHECK_THAT(with_column("Hour (Coded)", from(1)), Has("2 features"));
  CHECK_THAT(with_column("built", from(1990)), Has("2 features"));
  CHECK_THAT(with_column("shop_id", [](int i) { return std::to_string(i % 3); }),
             Has("2 features"));
  CHECK_THAT(with_column("doors",
                         [](int i) {
                           return std::array{"2", "4", "more"}[static_cast<std::size_t>(i % 3)];
                         }),
             Has("4 inputs"));
  CHECK(read(rows(30, [](int i) { return fmt::format("{},{}", i + 1, i * i); })).x.size() == 30);
}

TEST_CASE("--target, --ignore and --task") {
  const std::string text = "Sepal length,\"b, c\",d,y\n1,2,3.5,4\n5,6,7,8\n";
  CHECK(read(text, {"sepal_length"}).schema.targets == Strings{"Sepal length"});
  CHECK(read(text, {"4,b, c"}).y == tg::Tensor({2, 2}, {4, 2, 8, 6}));
  CHECK(read(text, {.ignore = "y, 1"}).schema.targets == Strings{"d"});
  CHECK(read(text, {"d"}).schema.task == Task::regress);
  CHECK(read(text, {"d", "", Task::classify}).schema.classes == Strings{"3.5", "7"});
  const auto task_of = [](int classes) {
    return read(rows(60, [&](int i) { return fmt::format("0.5,{}", i % classes); })).schema.task;
  };
  CHECK(task_of(20) == Task::classify);
  CHECK(task_of(21) == Task::regress);
  CHECK_THAT(refusal(text, {"z"}), Has("no such column; its columns are 'Sepal length', 'b, c'"));
  CHECK_THAT(refusal(text, {"0"}), Has("a number from 1"));
  CHECK_THAT(refusal(text, {"3,4", "", Task::classify}), Has("classification takes one"));
  CHECK_THAT(refusal(text, {"y", "y"}), Has("both"));
  CHECK_THAT(refusal(text, {"y", "1,2,3"}), Has("no feature"));
  CHECK_THAT(refusal("a,y\n1,p\n2,q\n", {.task = Task::regress}),
             Has("'y' is text, and regression needs numbers"));
  CHECK_THAT(refusal("a,b,y\n1,2,\n3,4,\n"), Has("'y', is empty"));
  CHECK_THAT(refusal("a,y\n1,p\n2,p\n"), Has("is always 'p'"));
  CHECK_THAT(refusal("a,y,id\n1,p,7\n2,q,8\n"), Has("'id', looks like an identifier"));
}

TEST_CASE("new rows are read as the training rows were") {
  const tg::Schema schema = read("id,size,grade,y\n1,1.5,A,p\n2,2.5,B,q\n3,3.5,7,p\n").schema;
  for (const char* text : {"id,size,grade,y\n9,4.5,7,\n", "Grade,extra,SIZE\n7.0,x,4.5\n",
                           "9,4.5,7,p\n", "9,4.5,7\n", "4.5,7\n"}) {
    INFO(text);
    CHECK(flat(read_for(schema, text).x) == "4.5 1 0 0");
  }
  const tg::Dataset unseen = read_for(schema, "size,grade,y\n1,Z,\nNA,NA,p\n2,B,other\n");
  CHECK(flat(unseen.x) == "1 nan nan nan nan nan nan nan 2 0 0 1");
  CHECK(unseen.y.size() == 0);
  CHECK_THAT(unseen.notes.at(0), Has("line 2, column 2 ('grade'): the category 'Z' was not seen"));
  CHECK(flat(read_for(schema, "size,grade,y\n1,A,\n2,B,q\n", Targets::required).y) == "1");
  CHECK(flat(read_for(schema, "2,B,q\n", Targets::required).y) == "1");

  const auto error = [&](const char* text, Targets targets = Targets::ignored) {
    return error_of([&] { read_for(schema, text, targets); });
  };
  CHECK_THAT(error("id,grade\n1,A\n"), Has("no column 'size'"));
  CHECK_THAT(error("size,grade\nbig,A\n"), Has("line 2, column 1 ('size'): 'big'"));
  CHECK_THAT(error("1,2,3,4,5\n"), Has("has 5 columns"));
  CHECK_THAT(error("4.5,7,1\n"), Has("cannot tell whether it lacks the target"));
  CHECK_THAT(error("size,grade\n1,A\n", Targets::required), Has("no column 'y'"));
  CHECK_THAT(error("size,grade,y\n1,A,r\n", Targets::required), Has("no class 'r'"));

  CHECK(flat(read_for(read("a,b,y\nu,v,p\nw,v,q\n").schema, "w,v\n").x) == "0 1 1");
  CHECK(read_for(read("a,b,y\nu,1,p\nw,2,q\n").schema, "u,\nw,3\nw,4\n").x.shape()[0] == 3);
  CHECK(flat(read_for(read("x,y\n1,2.5\n2,3\n").schema, "x\n1,5\n2\n3\n").x) == "1.5 2 3");
}

TEST_CASE("arrays become a data set with generated names") {
  const tg::Dataset data =
      tg::make_dataset({{3, 1}, {1, 2, 3}, tg::f32}, {{3}, {1, -1, 1}}, Task::classify);
  CHECK(data.x == tg::Tensor({3, 1}, {1, 2, 3}));
  CHECK(data.y == tg::Tensor({3}, {1, 0, 1}));
  CHECK(data.schema.classes == Strings{"-1", "1"});
  CHECK(flat(read_for(tg::schema_from_json(to_json(data.schema)), "y,x1\n1,8\n").x) == "8");
  CHECK(flat(read_for(data.schema, "8,-1\n", Targets::required).y) == "0");
  CHECK(tg::make_dataset(data.x, data.y, Task::regress).y.shape() == tg::Shape{3, 1});
  CHECK_THAT(error_of([&] { tg::make_dataset(data.x, tg::Tensor::ones({2}), Task::regress); }),
             Has("y [2] must be"));
}

TEST_CASE("a damaged schema is refused") {
  const std::string whole = to_json(read("a,y\n1,p\n2,q\n").schema);
  for (const auto& [from, to] : {std::pair("{", "["),
                                 {"classify", "regress"},
                                 {"\"q\"", "\"p\""},
                                 {"\"position\":0", "\"position\":-1"},
                                 {"[1]", "[0]"},
                                 {"\"a\"", "1"}}) {
    const std::string text = std::string(whole).replace(whole.find(from), std::strlen(from), to);
    CHECK_THAT(error_of([&] { tg::schema_from_json(text); }), Has("damaged"));
  }
}

TEST_CASE("limits are named") {
  CHECK_THAT(refusal("1" + std::string(100'000, ',')), Has("limit of 100000 columns"));
  const auto categories = [](int count) {
    return rows(40'000, [=](int i) { return fmt::format("c{},{}", i / 3 % count, i % 2); });
  };
  CHECK_THAT(refusal(categories(10'001)), Has("limit of 10000 categories"));
  CHECK_THAT(refusal(categories(10'000)), Has("limit of 250000000 one-hot cells"));
}

TEST_CASE("cells stay text in a spreadsheet") {
  for (const char* plain : {"", "cat", "-1", "+2.5e3", "a-b"}) CHECK(tg::csv_cell(plain) == plain);
  for (const std::string formula : {"=1+1", "@x", "+a", "-a", "-1+1"})
    CHECK(tg::csv_cell(formula) == "'" + formula);
  CHECK(tg::csv_cell("a,\"b\"") == "\"a,\"\"b\"\"\"");
  CHECK(tg::csv_cell("\t=A1") == "\"'\t=A1\"");
}
