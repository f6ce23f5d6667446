eurekapeer_library(client USES protocol net)
add_library(eurekapeer::client ALIAS ${target_prefix}client)
