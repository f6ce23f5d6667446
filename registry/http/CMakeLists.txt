eurekapeer_library(http USES node settings http_server PRIVATE ${PROMETHEUS_LIBRARY})

# Embeds the dashboard's stylesheet and script as string constants.
file(READ dashboard/style.css style)
file(READ dashboard/live.js script)
file(CONFIGURE OUTPUT dashboard_assets.h @ONLY CONTENT [[
constexpr const char* kStyle = R"asset(@style@)asset";
constexpr const char* kScript = R"asset(@script@)asset";
]])
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS dashboard/style.css dashboard/live.js)
target_include_directories(http SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
