eurekapeer_library(core USES protocol Boost::headers PRIVATE ${XXHASH_LIBRARY})
