add_executable(sim apps.c derived.c faults.c main.c oracle.c restores.c run.c statements.c stewards.c world.c)
target_link_libraries(sim PRIVATE navette_core)
target_link_options(sim PRIVATE -Wl,--wrap=store_save,--wrap=store_commit
  -Wl,--wrap=sqlite3_prepare_v2,--wrap=sqlite3_finalize,--wrap=sqlite3_close,--wrap=sqlite3_close_v2)
add_test(NAME sim COMMAND sim 1 60)
add_test(NAME sim_swaps COMMAND sim --with unique --with small-batches 101 130)
add_test(NAME sim_reused_keys COMMAND sim --with prepare --with deletes --with races --with faults 201 230)
add_test(NAME sim_restores COMMAND sim --with restores --with deletes --without faults 301 330)
add_test(NAME sim_hub_restores COMMAND sim --with hub-restores --without restores 401 430)
