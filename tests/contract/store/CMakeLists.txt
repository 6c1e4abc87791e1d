add_executable(contract_store main.c life.c records.c scout.c sets.c)
target_link_libraries(contract_store PRIVATE navette_core PkgConfig::CMOCKA)
add_test(NAME contract_store_sqlite COMMAND contract_store)
add_test(NAME contract_store_postgres
  COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/../connector/serve.py postgres $<TARGET_FILE:contract_store>)
