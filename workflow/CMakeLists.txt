runlock_layer(workflow)
target_link_libraries(runlock_workflow
  PUBLIC runlock_analysis runlock_gateway runlock_ledger runlock_formats runlock_remote
  PRIVATE Threads::Threads)
target_include_directories(runlock_workflow
  PRIVATE $<TARGET_PROPERTY:runlock_internal,INTERFACE_INCLUDE_DIRECTORIES>)
