eurekapeer_library(protocol USES base PRIVATE Boost::headers pugixml::pugixml simdjson::simdjson)
