runlock_layer(core)
target_link_libraries(runlock_core PRIVATE
  Boost::json OpenSSL::Crypto PkgConfig::runlock_re2 PkgConfig::runlock_utf8proc Threads::Threads)
