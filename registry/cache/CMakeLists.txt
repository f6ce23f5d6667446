eurekapeer_library(cache USES core PRIVATE ZLIB::ZLIB ${XXHASH_LIBRARY})
