runlock_layer(formats)
target_link_libraries(runlock_formats
  PUBLIC runlock_core
  PRIVATE PkgConfig::runlock_re2 PkgConfig::runlock_yaml tomlplusplus::tomlplusplus)
