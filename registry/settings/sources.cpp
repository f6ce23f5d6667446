#include "registry/settings/sources.h"

#include <fmt/format.h>

#include <algorithm>

#include "registry/base/text.h"
#include "registry/settings/file_formats.h"
#include "registry/settings/overrides.h"
#include "registry/settings/placeholders.h"
#include "registry/settings/profiles.h"

namespace eurekapeer::settings {
namespace {

namespace fs = std::filesystem;

// kMaxFileCount and kMaxTreeEntryCount bound the traversal, because directory symlinks can give one
// file an unbounded number of paths.
constexpr std::size_t kMaxFileCount = 100;
constexpr std::size_t kMaxTreeEntryCount = 10'000;

// Settings file extensions, in ascending priority.
constexpr std::array kExtensions{".yaml", ".yml", ".xml", ".properties"};

// A file that may exist, and may have a profile-specific variant for each profile.
struct CandidateFile {
  fs::path path;
  std::string format = path.extension();
};

// Candidate files in ascending priority. Every profile-specific variant overrides all base files.
using FileGroup = std::vector<CandidateFile>;

void add_all_formats(FileGroup& group, const fs::path& stem) {
  for (const char* extension : kExtensions) group.push_back({stem.string() + extension});
}

// Performs one pass over the settings files and their imports.
class SourceReader {
 public:
  SourceReader(const PropertySources& sources, const CollectedProperties& overrides,
               Activation activation)
      : sources_(sources), overrides_(overrides.properties), activation_(std::move(activation)) {
    result_.warnings = overrides.warnings;
  }

  CollectedProperties read_sources() && {
    read_bootstrap();
    for (const fs::path& path : sources_.files) read_explicit_path(path);
    // As in Spring, `spring.config.name` without `spring.config.location` is searched for in the
    // working directory.
    if (sources_.files.empty() && get_override("spring.config.location").empty() &&
        get_config_name() != "application") {
      read_locations("optional:./;optional:./config/", {}, {});
    }
    for (const char* key : {"spring.config.location", "spring.config.additional-location"}) {
      read_locations(get_override(key), {}, key);
    }
    read_imports(overrides_, {});
    result_.properties.append_range(overrides_);
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::string get_override(std::string_view key, std::string fallback = {}) const {
    const Property* property = find_last(overrides_, key);
    return property != nullptr ? expand_placeholders(*property, overrides_) : std::move(fallback);
  }

  [[nodiscard]] std::string get_config_name() const {
    return get_override("spring.config.name", "application");
  }

  void read_bootstrap() {
    if (text::to_lower(get_override("spring.cloud.bootstrap.enabled")) == "false") return;
    FileGroup group;
    if (!sources_.files.empty()) {
      add_all_formats(group, sources_.files.front().parent_path() /
                                 get_override("spring.cloud.bootstrap.name", "bootstrap"));
    }
    read_group(exclude_explicit_files(group));
    read_locations(get_override("spring.cloud.bootstrap.location"), {},
                   "spring.cloud.bootstrap.location");
  }

  // Reads `path` and the files that Spring would load with `path`: files with the same stem, and
  // files in config/.
  void read_explicit_path(const fs::path& path) {
    FileGroup group;
    if (!path.has_filename()) {
      add_directory(group, path);
    } else if (!std::ranges::contains(kExtensions, path.extension())) {
      std::ignore = sources_.read_required_file(path);
      group.push_back({path});
    } else {
      std::ignore = sources_.read_required_file(path);
      add_all_formats(group, path.parent_path() / path.stem());
      if (path.stem() == get_config_name()) add_directory(group, path.parent_path() / "config/");
    }
    read_group(exclude_explicit_files(group, path));
  }

  // Removes the files passed with --config, except `retained_path`; each is read separately, in
  // order.
  [[nodiscard]] FileGroup exclude_explicit_files(FileGroup group,
                                                 const fs::path& retained_path = {}) const {
    std::erase_if(group, [&](const CandidateFile& candidate) {
      return candidate.path != retained_path &&
             std::ranges::contains(sources_.files, candidate.path);
    });
    return group;
  }

  void add_directory(FileGroup& group, const fs::path& directory) const {
    const std::string config_names = get_config_name();
    for (const auto config_name : text::split_nonempty(config_names, ','))
      add_all_formats(group, directory / text::trim_whitespace(config_name));
  }

  // In `locations`, commas separate groups, and semicolons separate the entries of a group.
  void read_locations(std::string_view locations, const fs::path& base_directory,
                      const std::string& origin) {
    for (const auto group_locations : text::split_nonempty(locations, ',')) {
      FileGroup group;
      for (const auto location : text::split_nonempty(group_locations, ';'))
        add_location(group, location, base_directory, origin);
      read_group(group);
    }
  }

  void add_location(FileGroup& group, std::string_view location, const fs::path& base_directory,
                    const std::string& origin) {
    location = text::trim_whitespace(location);
    const bool is_optional = location.starts_with("optional:");
    if (is_optional) location = text::split_once(location, ':').second;
    if (location.empty()) return;
    const auto scheme = location.contains(":") ? text::split_once(location, ':').first : "";
    if (!scheme.empty() && scheme != "file" && scheme != "classpath" && scheme != "configtree") {
      // Only `scheme` is logged, because the URL may contain a password.
      result_.warnings.push_back(
          fmt::format("{}: import scheme {} is not supported; copy the remote settings into a file",
                      origin, text::quote_text(scheme)));
      return;
    }
    // A location may end in a format hint, as in `.env[.properties]`.
    const auto [path_text, format_hint] = text::split_once(location, '[');
    const fs::path pattern =
        scheme.empty() ? base_directory / path_text : sources_.resolve_location(path_text);
    for (const fs::path& path : expand_wildcard(scheme == "configtree" ? pattern / "" : pattern)) {
      if (!is_optional) std::ignore = sources_.read_required_file(path);
      if (scheme == "configtree") {
        read_config_tree(path, "");
      } else if (!path.has_filename()) {
        add_directory(group, path);
      } else {
        group.push_back({path, format_hint.empty() ? path.extension()
                                                   : text::split_once(format_hint, ']').first});
      }
    }
  }

  // A `*` as the last directory of `pattern` matches every subdirectory.
  [[nodiscard]] std::vector<fs::path> expand_wildcard(const fs::path& pattern) const {
    if (pattern.parent_path().filename() != "*") return {pattern};
    const fs::path parent = pattern.parent_path().parent_path() / "./";
    std::vector<fs::path> paths;
    for (const std::string& entry_name : list_directory(parent)) {
      if (entry_name.ends_with('/'))
        paths.push_back((parent / entry_name / pattern.filename()).lexically_normal());
    }
    return paths;
  }

  // Omits the `..data` symlinks that Kubernetes uses to swap a volume's files.
  [[nodiscard]] StringList list_directory(const fs::path& directory) const {
    const std::string listing = sources_.read_path(directory).value_or("");
    StringList entry_names;
    for (const auto entry_name : text::split_nonempty(listing, '\n')) {
      if (!entry_name.starts_with("..")) entry_names.emplace_back(entry_name);
    }
    return entry_names;
  }

  // Reads each file below `directory` as one property, named `prefix` plus its relative path.
  void read_config_tree(const fs::path& directory, const std::string& prefix) {
    for (const std::string& entry_name : list_directory(directory)) {
      if (++tree_entry_count_ > kMaxTreeEntryCount)
        throw Error(fmt::format("{}: too many files in the config tree: the limit is {}",
                                directory.string(), kMaxTreeEntryCount));
      if (entry_name.ends_with('/')) {
        read_config_tree(directory / entry_name,
                         prefix + entry_name.substr(0, entry_name.size() - 1) + ".");
      } else {
        result_.properties.push_back({prefix + entry_name,
                                      std::string(text::trim_whitespace(
                                          sources_.read_required_file(directory / entry_name))),
                                      directory / entry_name});
      }
    }
  }

  void read_group(const FileGroup& group) {
    for (const auto& [path, format] : group) read_file(path, format);
    for (const std::string& profile : activation_.profiles.value_or(StringList())) {
      for (const auto& [path, format] : group) {
        const auto profile_file_name =
            path.stem().string() + "-" + profile + path.extension().string();
        read_file(path.parent_path() / profile_file_name, format);
      }
    }
  }

  void read_file(const fs::path& path, const std::string& format) {
    if (result_.files.contains(path.lexically_normal())) return;
    const auto content = sources_.read_path(path);
    if (!content) return;
    if (result_.files.size() >= kMaxFileCount)
      throw Error(fmt::format("{}: too many imported files: the limit is {}", path.string(),
                              kMaxFileCount));
    result_.files[path.lexically_normal()] = content->ends_with('\n');
    if (format == ".xml")
      throw Error(path.string() + ": XML is not supported; convert the file to .properties");
    const bool is_properties = text::to_lower(format) == ".properties";
    for (const Properties& parsed_document :
         is_properties ? parse_properties(*content, path) : parse_yaml(*content, path)) {
      const Properties document = join_lists(parsed_document);
      if (!activation_.is_document_active(document)) continue;
      result_.properties.append_range(document);
      read_imports(document, path.parent_path());
    }
  }

  void read_imports(const Properties& document, const fs::path& directory) {
    const Property* imports = find_last(document, "spring.config.import");
    if (imports == nullptr) return;
    Properties visible_properties = result_.properties;
    visible_properties.append_range(overrides_);
    // The `spring.config.import` locations of one document form one FileGroup.
    std::string locations = expand_placeholders(*imports, visible_properties);
    std::ranges::replace(locations, ',', ';');
    read_locations(locations, directory, imports->origin);
  }

  const PropertySources& sources_;
  const Properties& overrides_;
  const Activation activation_;
  std::size_t tree_entry_count_ = 0;
  CollectedProperties result_;
};

// Spring reads `application.*` and `config/application.*` by default. This server only logs a
// warning, because the working directory may be a client's project.
void warn_about_unread_files(const PropertySources& sources,
                             CollectedProperties& collected_properties) {
  FileGroup default_files;
  for (const char* stem : {"application", "config/application"})
    add_all_formats(default_files, stem);
  for (const auto& [path, format] : default_files) {
    const auto is_same_file = [&path = path](const auto& file_entry) {
      return absolute(file_entry.first).lexically_normal() == absolute(path);
    };
    try {
      if (std::ranges::any_of(collected_properties.files, is_same_file) || !sources.read_path(path))
        continue;
    } catch (const Error&) {
      continue;  // The working directory may be unreadable for this user.
    }
    collected_properties.warnings.push_back(fmt::format(
        "{0} in the working directory is not read; to use it, add --config {0}", path.string()));
  }
}

}  // namespace

fs::path PropertySources::resolve_location(std::string_view location) const {
  const auto [scheme, remainder] = text::split_once(location, ':');
  if (scheme == "file" || scheme == "configtree")
    return remainder.substr(remainder.starts_with("///") ? 2 : 0);
  if (scheme != "classpath") return location;
  return (files.empty() ? fs::path() : files.front().parent_path()) /
         fs::path(remainder).relative_path();
}

std::string PropertySources::read_required_file(const fs::path& path) const {
  if (auto content = read_path(path)) return std::move(*content);
  throw Error(fmt::format("cannot read {}: no such file{}", text::quote_text(path.string()),
                          path.is_relative() ? " relative to the working directory" : ""));
}

CollectedProperties collect_properties(const PropertySources& sources) {
  const CollectedProperties overrides = collect_overrides(sources);
  Activation activation{.platform = detect_cloud_platform(overrides.properties)};
  const Properties base_properties =
      SourceReader(sources, overrides, activation).read_sources().properties;
  activation = {resolve_active_profiles(base_properties, base_properties),
                detect_cloud_platform(base_properties)};
  while (true) {
    CollectedProperties collected_properties =
        SourceReader(sources, overrides, activation).read_sources();
    // A profile's documents may include further profiles.
    const std::size_t previous_count = activation.profiles->size();
    for (std::string& profile :
         resolve_active_profiles(base_properties, collected_properties.properties)) {
      if (std::ranges::contains(*activation.profiles, profile)) continue;
      activation.profiles->push_back(std::move(profile));
    }
    if (activation.profiles->size() > previous_count) continue;
    warn_about_unread_files(sources, collected_properties);
    return collected_properties;
  }
}

}  // namespace eurekapeer::settings
