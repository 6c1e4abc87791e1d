/* The simulated systems' files and tables, and their mapping. */
#include <glib/gstdio.h>

#include "connectors/sqlite/sqlite.h"
#include "hub/mapping/load.h"
#include "tests/sim/sim.h"

#define SMALL_FILE "PRAGMA page_size = 1024; PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;"

const char *const system_names[] = {"crm", "erp", "web"};
const char *const table_names[] = {"customer", "sale"};
const char *const field_names[] = {"parent", "note", "email", "score"};

static char *path_of(const char *folder, const char *name, const char *suffix)
{
    return g_strdup_printf("%s/%s.db%s", folder, name, suffix);
}

static void remove_database(const char *folder, const char *name)
{
    static const char *const suffixes[] = {"", "-wal", "-shm", "-lock"};
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *path = path_of(folder, name, suffixes[i]);
        g_remove(path);
    }
}

void world_remove(const char *folder)
{
    remove_database(folder, "hub");
    for (int system = 0; system < N_SYSTEMS; system++)
        remove_database(folder, system_names[system]);
}

sqlite3 *world_connect(const Sim *sim, const char *name)
{
    g_autofree char *path = path_of(sim->folder, name, "");
    sqlite3 *db = NULL;
    g_assert(sqlite3_open(path, &db) == SQLITE_OK);
    return db;
}

GBytes *world_copy(const Sim *sim, const char *name)
{
    sqlite3 *db = world_connect(sim, name);
    sqlite3_int64 size = 0;
    unsigned char *bytes = sqlite3_serialize(db, "main", &size, 0);
    sqlite3_close(db);
    return g_bytes_new_with_free_func(bytes, bytes ? (size_t)size : 0, sqlite3_free, bytes);
}

void world_replace(const Sim *sim, const char *name, GBytes *copy)
{
    g_autofree char *path = path_of(sim->folder, name, "");
    remove_database(sim->folder, name);
    g_assert(g_file_set_contents_full(path, g_bytes_get_data(copy, NULL), (gssize)g_bytes_get_size(copy),
                                      G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

bool world_execute(Sim *sim, int system, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sql = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    faults_use_clock(system);
    int status = sqlite3_exec(sim->apps[system].db, sql, NULL, NULL, NULL);
    faults_use_clock(-1);
    if (status != SQLITE_OK && status != SQLITE_BUSY && status != SQLITE_CONSTRAINT)
        g_error("seed %u: %s: %s", sim->seed, sql, sqlite3_errmsg(sim->apps[system].db));
    return status == SQLITE_OK;
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

static void disconnect(App *app)
{
    g_clear_pointer(&app->statements, g_hash_table_unref);
    g_clear_pointer(&app->db, sqlite3_close);
}

void world_reconnect(Sim *sim, int system, GBytes *copy)
{
    App *app = &sim->apps[system];
    disconnect(app);
    if (copy)
        world_replace(sim, system_names[system], copy);
    app->db = world_connect(sim, system_names[system]);
    app->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    world_execute(sim, system, SMALL_FILE "PRAGMA foreign_keys = ON");
}

static void create_table(Sim *sim, int system, int table)
{
    const char *name = table_names[table];
    const char *parent = table == CUSTOMER ? "REFERENCES customer"
                         : system == CRM   ? "NOT NULL REFERENCES customer ON DELETE CASCADE"
                                           : "NOT NULL REFERENCES customer";
    world_execute(sim, system,
                  "CREATE TABLE %s (id INTEGER PRIMARY KEY %s, tag INTEGER NOT NULL, parent INTEGER %s, note TEXT %s,"
                  "email TEXT, score INTEGER, gone INTEGER NOT NULL DEFAULT 0, stamp %s)",
                  name, system == WEB ? "" : "AUTOINCREMENT", parent,
                  system == ERP ? "CHECK (note NOT LIKE 'bad%')" : "", system == WEB ? "INTEGER" : "TIMESTAMP");
    if (table == CUSTOMER && sim_has(sim, WITH_UNIQUE))
        world_execute(sim, system, "CREATE UNIQUE INDEX email ON customer (email) %s",
                      system == ERP && sim_has(sim, WITH_SOFT_DELETES) ? "WHERE NOT gone" : "");
    for (int update = 0; system == ERP && update <= 1; update++)
        world_execute(
            sim, system,
            "CREATE TRIGGER %s_upper_%d AFTER %s ON %s BEGIN UPDATE %s SET note = upper(note) WHERE id = NEW.id;"
            "END",
            name, update, update ? "UPDATE OF note" : "INSERT", name, name);
}

static void append_binding(const Sim *sim, int system, int table, GString *yaml)
{
    g_string_append_printf(yaml, "      %s: {columns: {tag: tag", system_names[system]);
    for (int field = 0; field < N_FIELDS; field++)
        if (sim_holds(system, table, field))
            g_string_append_printf(yaml, ", %s: %s", field_names[field], field_names[field]);
    g_string_append_printf(
        yaml, "}%s%s}\n", system == WEB && sim_has(sim, WITH_NO_STAMPS) ? "" : ", changed: stamp",
        system == ERP && sim_has(sim, WITH_SOFT_DELETES) ? ", deleted: {column: gone, value: 1, alive: 0}" : "");
}

static void load_mapping(Sim *sim)
{
    g_autoptr(GString) yaml = g_string_new("hub: sqlite:hub.db\naudit: never\nsystems:\n");
    for (int system = 0; system < N_SYSTEMS; system++)
        g_string_append_printf(yaml, "  %s: {url: 'sqlite:%s.db'}\n", system_names[system], system_names[system]);
    g_string_append(yaml, "entities:\n");
    for (int table = 0; table < N_TABLES; table++) {
        g_string_append_printf(
            yaml,
            "  %s:\n    fields: {tag: integer, parent: {ref: customer}, note: text%s}\n    match: %s\n"
            "    conflicts: %s\n    max_deletes: %d\n    systems:\n",
            table_names[table], table == CUSTOMER ? ", email: text, score: integer" : "",
            table == CUSTOMER ? "[email]" : "none",
            sim_has(sim, WITH_MANUAL)     ? "manual"
            : sim_has(sim, WITH_PRIORITY) ? "[web, crm]"
                                          : "latest",
            sim_has(sim, WITH_HOLDS) ? 1 : MOST_THINGS);
        for (int system = 0; system < N_SYSTEMS; system++)
            append_binding(sim, system, table, yaml);
    }
    if (sim_has(sim, WITH_DERIVED))
        derived_add_entities(yaml);
    g_autofree char *path = g_build_filename(sim->folder, "navette.yaml", NULL);
    g_autoptr(GError) error = NULL;
    sim->mapping = mapping_parse(path, yaml->str, yaml->len, &error);
    g_assert_no_error(error);
    if (sim->verbose)
        g_file_set_contents(path, yaml->str, -1, NULL);
}

/* As `navette prepare --apply` would. */
static void record_deletes(Sim *sim, int system)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Connector) connector = sqlite_connector.open(&sim->mapping->systems[system], &error);
    g_assert_no_error(error);
    for (int i = 0; i < N_TABLES; i++) {
        g_autoptr(Table) table = connector->type->describe(connector, table_names[i], &error);
        g_autoptr(GPtrArray) statements = g_ptr_array_new_with_free_func(g_free);
        Preparation wanted = {.table = table, .key = {(const char *[]){"id"}, 1}, .record_deletes = true};
        g_assert(table && connector->type->preparation(connector, &wanted, statements, &error));
        for (guint s = 0; s < statements->len; s++)
            g_assert(world_execute(sim, system, "%s", (const char *)statements->pdata[s]));
    }
}

void world_build(Sim *sim)
{
    world_remove(sim->folder);
    load_mapping(sim);
    sqlite3 *hub = world_connect(sim, "hub");
    g_assert(sqlite3_exec(hub, SMALL_FILE, NULL, NULL, NULL) == SQLITE_OK);
    sqlite3_close(hub);
    for (int system = 0; system < N_SYSTEMS; system++) {
        world_reconnect(sim, system, NULL);
        for (int table = 0; table < N_TABLES; table++)
            create_table(sim, system, table);
        if (sim_has(sim, WITH_PREPARE) && system != ERP)
            record_deletes(sim, system);
    }
    if (sim_has(sim, WITH_DERIVED))
        derived_create_tables(sim);
}

void world_close(Sim *sim)
{
    for (int system = 0; system < N_SYSTEMS; system++) {
        disconnect(&sim->apps[system]);
        g_clear_pointer(&sim->apps[system].backup, g_bytes_unref);
    }
    g_clear_pointer(&sim->hub_backup, g_bytes_unref);
    g_clear_pointer(&sim->mapping, mapping_free);
}

int64_t world_ask(const Sim *sim, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sql = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    sqlite3 *db = world_connect(sim, name);
    sqlite3_stmt *query = NULL;
    g_assert(sqlite3_prepare_v2(db, sql, -1, &query, NULL) == SQLITE_OK);
    int64_t value = sqlite3_step(query) == SQLITE_ROW ? sqlite3_column_int64(query, 0) : -1;
    sqlite3_finalize(query);
    sqlite3_close(db);
    return value;
}

void world_read(Sim *sim, int system, int table, SimRows *out)
{
#define SELECT "SELECT id, tag, (SELECT tag FROM customer p WHERE p.id = t.parent), note, email, score FROM "
    static const char *const queries[] = {SELECT "customer t WHERE NOT gone", SELECT "sale t WHERE NOT gone"};
    App *app = &sim->apps[system];
    sqlite3_stmt *query = g_hash_table_lookup(app->statements, queries[table]);
    if (!query) {
        g_assert(sqlite3_prepare_v2(app->db, queries[table], -1, &query, NULL) == SQLITE_OK);
        g_hash_table_insert(app->statements, (char *)queries[table], query);
    }
    for (out->count = 0; out->count < (int)G_N_ELEMENTS(out->rows) && sqlite3_step(query) == SQLITE_ROW; out->count++) {
        SimRow *row = &out->rows[out->count];
        *row = (SimRow){.key = sqlite3_column_int64(query, 0), .thing = sqlite3_column_int(query, 1)};
        for (int field = 0; field < N_FIELDS; field++) {
            const char *text = (const char *)sqlite3_column_text(query, 2 + field);
            g_strlcpy(row->values[field].text, text ? text : "", sizeof(Word));
        }
    }
    g_assert(sqlite3_reset(query) == SQLITE_OK);
}

const SimRow *world_find(const SimRows *rows, int thing)
{
    for (int i = 0; i < rows->count; i++)
        if (rows->rows[i].thing == thing)
            return &rows->rows[i];
    return NULL;
}
