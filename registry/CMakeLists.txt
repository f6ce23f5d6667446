add_subdirectory(protocol)
add_subdirectory(net)
add_subdirectory(client)
