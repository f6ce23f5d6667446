#include "registry/eurekactl/output.h"

#include <fmt/format.h>

#include <cstdio>

#include "registry/base/text.h"

namespace eurekapeer::ctl {

namespace {

using CellRow = std::vector<std::string>;

std::string format_cell(const Json& value) {
  if (value.is_null()) return "-";
  const std::string cell_text =
      value.is_string() ? escape_control_characters(value.get<std::string>()) : value.dump();
  return cell_text.empty() ? "-" : cell_text;
}

CellRow format_cells(const Json& row, const std::vector<std::string>& columns) {
  CellRow line;
  for (const std::string& column : columns) line.push_back(format_cell(row.value(column, Json())));
  return line;
}

void print_json(const Json& value, int indent) {
  fmt::print("{}\n", value.dump(indent, ' ', true, Json::error_handler_t::replace));
}

void print_aligned_rows(const std::vector<CellRow>& lines) {
  std::vector<std::size_t> column_widths(lines.at(0).size() - 1);
  for (const CellRow& line : lines) {
    for (std::size_t i = 0; i < column_widths.size(); ++i)
      column_widths[i] = std::max(column_widths[i], line[i].size());
  }
  for (const CellRow& line : lines) {
    for (std::size_t i = 0; i < column_widths.size(); ++i)
      fmt::print("{:{}}  ", line[i], column_widths[i]);
    fmt::print("{}\n", line.back());
  }
}

}  // namespace

std::string escape_control_characters(std::string_view text) {
  const std::string quoted_text = fmt::format("{:?}", text);
  return quoted_text.substr(1, quoted_text.size() - 2);
}

Json format_seconds(std::optional<std::chrono::milliseconds> duration) {
  return duration ? Json(fmt::format("{:.1f}s", static_cast<double>(duration->count()) / 1000))
                  : Json();
}

void OutputPrinter::print_table(const Json& rows, const std::vector<std::string>& columns) const {
  if (is_json) return print_json(rows, 2);
  std::vector<CellRow> lines(1);
  for (const std::string& column : columns) lines[0].push_back(text::to_upper(column));
  for (const Json& row : rows) lines.push_back(format_cells(row, columns));
  print_aligned_rows(lines);
}

void OutputPrinter::print_fields(const Json& object) const {
  if (is_json) return print_json(object, 2);
  std::vector<CellRow> lines;
  for (const auto& [field_name, field_value] : object.items()) {
    if (!field_value.is_object()) {
      lines.push_back({field_name, format_cell(field_value)});
      continue;
    }
    for (const auto& [nested_key, nested_value] : field_value.items()) {
      lines.push_back(
          {field_name + "." + escape_control_characters(nested_key), format_cell(nested_value)});
    }
  }
  print_aligned_rows(lines);
}

void OutputPrinter::print_line(const Json& object, const std::vector<std::string>& columns) const {
  if (is_json) {
    print_json(object, -1);
  } else {
    print_aligned_rows({format_cells(object, columns)});
  }
  std::fflush(stdout);
}

void print_error(const std::string& message) {
  std::string redacted_message = message;
  const std::size_t scheme_index = redacted_message.find("://");
  const std::size_t host_index = redacted_message.rfind('@');
  if (host_index != std::string::npos && scheme_index < host_index)
    redacted_message.replace(scheme_index, host_index - scheme_index, "://...");
  fmt::print(stderr, "eurekactl: {}\n", redacted_message);
}

}  // namespace eurekapeer::ctl
