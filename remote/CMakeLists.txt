runlock_layer(remote)
# Only their headers: the libraries are loaded on first use (see shared_library.hpp).
find_path(RUNLOCK_CURL_HEADERS curl/curl.h REQUIRED)
find_path(RUNLOCK_ARCHIVE_HEADERS archive.h REQUIRED)
target_include_directories(runlock_remote SYSTEM PRIVATE ${RUNLOCK_CURL_HEADERS} ${RUNLOCK_ARCHIVE_HEADERS})
target_link_libraries(runlock_remote
  PUBLIC runlock_core
  PRIVATE OpenSSL::Crypto PkgConfig::runlock_re2 Threads::Threads ${CMAKE_DL_LIBS})
