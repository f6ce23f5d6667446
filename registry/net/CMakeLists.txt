# The HTTP server is a separate library, which users of the client library do not build.
eurekapeer_library(net USES base EXCLUDE ^server/
                   PRIVATE Boost::headers OpenSSL::SSL ZLIB::ZLIB ${CPPREST_LIBRARY})

# cpprestsdk would define a macro U(), which breaks every template with a parameter of that name.
set_source_files_properties(client/http_client.cpp PROPERTIES COMPILE_DEFINITIONS _TURN_OFF_PLATFORM_STRING)
# Clang rejects cpprestsdk's headers as C++23.
set_source_files_properties(client/http_client.cpp PROPERTIES COMPILE_OPTIONS -std=c++20)
# These files are compiled separately: http_client.cpp for its compile options, and socket_meter.cpp
# because <linux/tcp.h> conflicts with <netinet/tcp.h>.
set_source_files_properties(client/http_client.cpp client/socket_meter.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
