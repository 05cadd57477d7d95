runlock_layer(ledger)
target_link_libraries(runlock_ledger
  PUBLIC runlock_core
  PRIVATE runlock_sqlite PkgConfig::runlock_re2 Threads::Threads)

file(GLOB migrations CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/migrations/*.sql)
runlock_embed(runlock_ledger migrations ${migrations})
runlock_embed(runlock_ledger derived
  ${PROJECT_SOURCE_DIR}/schema/derived.sql ${PROJECT_SOURCE_DIR}/schema/views.sql
  ${PROJECT_SOURCE_DIR}/schema/served.sql ${PROJECT_SOURCE_DIR}/schema/request_text.sql)
