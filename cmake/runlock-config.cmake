# find_package(runlock) gives runlock::runlock, runlock::cli and runlock_stamp().
include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/runlock-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/stamp.cmake)
