# How runlock's own targets are built.

# Sources are compiled in batches, which takes a third of the time. So a name in an unnamed
# namespace must still be the only one of its kind in its layer.
function(runlock_target target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Designated initialisers leave members out on purpose; g++ 12 sees overlaps in string appends.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wshadow -Wno-missing-field-initializers
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
    $<$<BOOL:${RUNLOCK_WERROR}>:-Werror>)
endfunction()

# The headers that the layers share. They are not installed, and the front ends cannot see them.
add_library(runlock_internal INTERFACE)
target_link_libraries(runlock_internal INTERFACE fmt::fmt)

# A layer is the library runlock::NAME: src/, public headers in include/, shared ones in internal/.
function(runlock_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
  add_library(runlock_${name} STATIC ${sources})
  add_library(runlock::${name} ALIAS runlock_${name})
  set_target_properties(runlock_${name} PROPERTIES EXPORT_NAME ${name})
  runlock_target(runlock_${name})
  target_include_directories(runlock_${name}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE src ${PROJECT_SOURCE_DIR}/core/internal ${CMAKE_CURRENT_SOURCE_DIR}/internal)
  target_include_directories(runlock_internal INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/internal)
  target_link_libraries(runlock_${name} PRIVATE fmt::fmt)
endfunction()

# Gives `target` the header embedded/NAME.hpp, in which embedded::NAME is an array with the text of
# each file, in order.
function(runlock_embed target name)
  set(texts "")
  foreach(path IN LISTS ARGN)
    file(READ ${path} text)
    string(APPEND texts "R\"embedded(${text})embedded\"sv,\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  endforeach()
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/generated/embedded/${name}.hpp @ONLY CONTENT
    "#pragma once\n#include <array>\n#include <string_view>\n\
namespace runlock::embedded {\nusing std::string_view_literals::operator\"\"sv;\n\
inline constexpr std::array @name@{\n@texts@};\n}\n")
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()
