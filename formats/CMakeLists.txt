runlock_layer(formats)
target_link_libraries(runlock_formats
  PUBLIC runlock_core
  PRIVATE PkgConfig::runlock_re2 PkgConfig::runlock_yaml tomlplusplus::tomlplusplus ${CMAKE_DL_LIBS})
# Only its headers: the library is loaded on first use (see shared_library.hpp).
find_path(RUNLOCK_ARCHIVE_HEADERS archive.h REQUIRED)
target_include_directories(runlock_formats SYSTEM PRIVATE ${RUNLOCK_ARCHIVE_HEADERS})
