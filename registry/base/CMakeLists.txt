eurekapeer_library(base PRIVATE Boost::headers OpenSSL::Crypto spdlog::spdlog)
