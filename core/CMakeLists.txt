runlock_layer(core)
find_package(cereal REQUIRED)
target_include_directories(runlock_core SYSTEM PRIVATE $<TARGET_PROPERTY:cereal::cereal,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(runlock_core PRIVATE
  Boost::json OpenSSL::Crypto PkgConfig::runlock_re2 PkgConfig::runlock_utf8proc Threads::Threads)
