eurekapeer_library(http_server USES net PRIVATE Boost::headers OpenSSL::SSL)

# GCC warns about a class with members from an unnamed namespace unless that is in the main file.
set_source_files_properties(http_server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
