# Gives `target` the built-in prices as embedded::prices. They are empty if they cannot be fetched,
# and are then sought again at the next configuration.
function(runlock_embed_prices target)
  set(script ${PROJECT_SOURCE_DIR}/packaging/prices.py)
  set(directory ${PROJECT_BINARY_DIR}/prices)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
  if(NOT EXISTS ${directory}/LICENSE.prices OR ${script} IS_NEWER_THAN ${directory}/prices.txt)
    file(REMOVE_RECURSE ${directory})
    find_program(RUNLOCK_PYTHON3 python3)
    execute_process(COMMAND ${RUNLOCK_PYTHON3} ${script} ${directory}
                    RESULT_VARIABLE failure ERROR_VARIABLE reason)
    if(failure)
      message(WARNING "This build has no prices, so --max-cost will need --prices. ${reason}")
      file(WRITE ${directory}/prices.txt "")
    endif()
  endif()
  runlock_embed(${target} prices ${directory}/prices.txt)
endfunction()
