runlock_layer(workflow)
target_link_libraries(runlock_workflow
  PUBLIC runlock_analysis runlock_gateway runlock_ledger runlock_formats runlock_remote
  PRIVATE Threads::Threads)
target_include_directories(runlock_workflow
  PRIVATE $<TARGET_PROPERTY:runlock_internal,INTERFACE_INCLUDE_DIRECTORIES>)
set(parts page.html page.css elements.js charts.js versions.js runs.js page.js)
list(TRANSFORM parts PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/report/)
runlock_embed(runlock_workflow report ${parts})
