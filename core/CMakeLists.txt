runlock_layer(core)
find_package(cereal REQUIRED)
target_include_directories(runlock_core SYSTEM PRIVATE $<TARGET_PROPERTY:cereal::cereal,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(runlock_core PRIVATE
  Boost::json OpenSSL::Crypto PkgConfig::runlock_re2 PkgConfig::runlock_utf8proc Threads::Threads)
# Unoptimised, the intrinsics would be many times slower than OpenSSL.
set_source_files_properties(src/sha256/kernel.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O2)
