#include <map>

#include "registry/base/text.h"
#include "registry/settings/file_formats.h"

namespace eurekapeer::settings {

Properties join_lists(const Properties& properties) {
  struct List {
    std::size_t output_index;
    std::map<unsigned, std::string_view> items;
  };
  std::map<std::string, List> lists;
  Properties joined_properties;
  for (const Property& property : properties) {
    const std::string& property_name = property.name;
    const auto bracket_index = property_name.rfind('[');
    const auto item_index = property_name.ends_with(']') && bracket_index != std::string::npos
                                ? text::to_number<unsigned>(property_name.substr(
                                      bracket_index + 1, property_name.size() - bracket_index - 2))
                                : std::nullopt;
    if (!item_index) {
      joined_properties.push_back(property);
      continue;
    }
    const auto [list, is_inserted] =
        lists.try_emplace(property_name.substr(0, bracket_index), List{joined_properties.size()});
    list->second.items[*item_index] = property.value;
    if (is_inserted) joined_properties.emplace_back(property).name = list->first;
  }
  for (const auto& [list_name, list] : lists) {
    std::string& joined_value = joined_properties[list.output_index].value = "";
    for (const auto& [item_index, item_value] : list.items)
      joined_value.append(joined_value.empty() ? "" : ",").append(item_value);
  }
  return joined_properties;
}

}  // namespace eurekapeer::settings
