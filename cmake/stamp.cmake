# runlock_stamp(TARGET LOCK [ROOT DIRECTORY])
#
# Embeds in TARGET the VCS revision, the dirty flag and a digest of LOCK's harness sources as they
# are at build time, for `runlock verify --binary`. Call it in the directory that defines TARGET,
# once its sources are listed.
function(runlock_stamp target lock)
  cmake_parse_arguments(PARSE_ARGV 2 stamp "" ROOT "")
  get_filename_component(lock ${lock} ABSOLUTE)
  set(options --lock ${lock})
  if(stamp_ROOT)
    get_filename_component(root ${stamp_ROOT} ABSOLUTE)
    list(APPEND options --root ${root})
  endif()

  string(SHA256 suffix ${lock})
  string(SUBSTRING ${suffix} 0 8 suffix)
  set(name ${target}_runlock_stamp_${suffix})
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
  if("CXX" IN_LIST languages)
    string(APPEND source pp)
  endif()
  set(digest ${CMAKE_CURRENT_BINARY_DIR}/${name}.sources)
  add_custom_target(${name}
    COMMAND runlock::cli stamp -o ${source} --sources ${digest} ${options}
    BYPRODUCTS ${source} ${digest} VERBATIM)
  add_dependencies(${target} ${name})

  # A file restored with its old time would not be compiled again, and the stamp would then vouch
  # for object code that was made from other text.
  get_target_property(sources ${target} SOURCES)
  set_property(SOURCE ${sources} APPEND PROPERTY OBJECT_DEPENDS ${digest})
  target_sources(${target} PRIVATE ${source})
endfunction()
