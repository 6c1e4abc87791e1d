/* A journey that is exported to crm, and a segment that is exported to erp. */
#include "tests/sim/sim.h"

void derived_add_entities(GString *yaml)
{
    g_string_append(yaml, "  buyer:\n"
                          "    segment: {of: customer, rule: {count: sale, at_least: 1}, carry: [tag]}\n"
                          "    systems: {erp: {columns: {tag: tag}}}\n"
                          "  task:\n"
                          "    journey:\n"
                          "      of: customer\n"
                          "      enter: {field: tag, is_null: false}\n"
                          "      carry: [tag]\n"
                          "      steps: {a: {send: hello}, b: {wait_for: {in_segment: buyer}}, c: {send: thanks}}\n"
                          "    systems: {crm: {columns: {tag: tag, action: action}}}\n");
}

void derived_create_tables(Sim *sim)
{
    world_execute(sim, ERP, "CREATE TABLE buyer (id INTEGER PRIMARY KEY AUTOINCREMENT, tag INTEGER)");
    world_execute(sim, CRM, "CREATE TABLE task (id INTEGER PRIMARY KEY AUTOINCREMENT, tag INTEGER, action TEXT)");
}

bool derived_check(Sim *sim)
{
#define SENDS "SELECT tag, action, count(*) FROM hub.task WHERE deleted_at IS NULL GROUP BY 1, 2"
#define TASKS "SELECT tag, action, count(*) FROM crm.task GROUP BY 1, 2"
#define BUYERS "SELECT c.tag FROM erp.customer c JOIN erp.sale s ON s.parent = c.id WHERE NOT c.gone AND NOT s.gone"
#define EXITED "SELECT tag FROM hub.customer JOIN hub.navette_journey ON member = hub_id WHERE exits > 0"
    /* Each query finds a row if its promise is broken. */
    static const Setting promises[] = {
        {"a send was made twice", "SELECT 1 FROM hub.task GROUP BY member, action HAVING count(*) > 1"},
        {"a send did not arrive once", SENDS " EXCEPT " TASKS},
        /* A person who is deleted and typed again is greeted again. */
        {"a task is there twice",
         TASKS " HAVING count(*) > (SELECT max(count(*), 1) FROM hub.customer c WHERE c.tag = task.tag)"},
        {"a task was deleted",
         "SELECT 1 FROM crm.sqlite_sequence WHERE name = 'task' AND seq > (SELECT count(*) FROM crm.task)"},
        {"a customer was not greeted", "SELECT tag FROM crm.customer EXCEPT SELECT tag FROM crm.task"},
        {"a buyer was not thanked", BUYERS " EXCEPT SELECT tag FROM crm.task WHERE action = 'thanks' EXCEPT " EXITED},
        {"a buyer is not in the segment", BUYERS " EXCEPT SELECT tag FROM erp.buyer"},
        {"a member has two rows", "SELECT 1 FROM erp.buyer GROUP BY tag HAVING count(*) > 1"},
        /* A restored hub leaves alone the rows that it does not compute again. */
        {"a task has no send", TASKS " EXCEPT " SENDS},
        {"a member is no buyer", "SELECT tag FROM erp.buyer EXCEPT " BUYERS},
    };
    sqlite3 *db = NULL;
    g_autofree char *attach =
        g_strdup_printf("ATTACH '%s/hub.db' AS hub; ATTACH '%s/crm.db' AS crm; ATTACH '%s/erp.db' AS erp", sim->folder,
                        sim->folder, sim->folder);
    g_assert(sqlite3_open(":memory:", &db) == SQLITE_OK && sqlite3_exec(db, attach, NULL, NULL, NULL) == SQLITE_OK);
    for (size_t i = 0; i < G_N_ELEMENTS(promises) - (sim->hub_restored_at ? 2 : 0); i++) {
        sqlite3_stmt *query = NULL;
        g_assert(sqlite3_prepare_v2(db, promises[i].value, -1, &query, NULL) == SQLITE_OK);
        if (sqlite3_step(query) != SQLITE_DONE)
            sim_fail(sim, "derived: %s", promises[i].name);
        sqlite3_finalize(query);
    }
    sqlite3_close(db);
    return !sim->failure;
}
