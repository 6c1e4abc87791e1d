/* The applications. Each act is one transaction, and is logged along with what it saw.
 *
 * They keep within what the hub promises. A thing that relies on `match` keeps its email until it is linked, two
 * systems never hand one email to different things, and a key is reused at once only where deletes are recorded. */
#include "tests/sim/sim.h"

/* One act in the making. */
typedef struct {
    Sim *sim;
    int system;
    SimRows rows[N_TABLES];
    bool is_prompt; /* It is not to be left open. */
} Turn;

static const char *stamp_of(const Turn *turn)
{
    static const char *const stamps[] = {"strftime('%Y-%m-%d %H:%M:%f', 'now')", "CURRENT_TIMESTAMP", "unixepoch()"};
    return sim_chance(turn->sim, 0.03) && !sim_has(turn->sim, WITH_RESTORES) ? "NULL" : stamps[turn->system];
}

static Word word_of(const char *prefix, int number)
{
    Word word;
    g_snprintf(word.text, sizeof word.text, "%s%d", prefix, number);
    return word;
}

static Word fresh_value(Turn *turn, int field, bool is_bad)
{
    const char *note = turn->system == ERP ? "V" : is_bad ? "bad" : "v";
    return word_of(field == NOTE ? note : field == EMAIL ? "e" : is_bad ? "bad" : "", ++turn->sim->n_values);
}

static const SimRow *any_row(Turn *turn, int table)
{
    const SimRows *rows = &turn->rows[table];
    return rows->count ? &rows->rows[sim_below(turn->sim, rows->count)] : NULL;
}

static bool is_recent(const Sim *sim, int64_t step)
{
    return step >= sim->settled_at;
}

static bool is_restored(const Sim *sim, int system)
{
    return sim->apps[system].restored_at && is_recent(sim, sim->apps[system].restored_at);
}

static bool is_reserved(const Sim *sim, int thing)
{
    return sim->things[thing].reserved_at && is_recent(sim, sim->things[thing].reserved_at);
}

/* Every system has it, under the same email. */
static bool is_settled(const Sim *sim, int thing)
{
    for (int system = 0; system < N_SYSTEMS; system++)
        if (is_restored(sim, system))
            return false;
    return !is_recent(sim, sim->things[thing].unsettled_at) && !is_reserved(sim, thing);
}

static bool was_given(const Sim *sim, int thing, int field, Word value)
{
    for (guint i = 0; i < sim->acts->len; i++) {
        const Act *act = &g_array_index(sim->acts, Act, i);
        if (act->thing == thing && !act->is_delete && act->field == field && g_str_equal(act->value.text, value.text))
            return true;
    }
    return false;
}

static void log_act(Turn *turn, Act act)
{
    act.system = turn->system;
    act.step = turn->sim->step;
    act.settled_at = turn->sim->settled_at;
    g_array_append_val(turn->sim->acts, act);
}

static char *literal_of(const Turn *turn, int field, Word value)
{
    if (!*value.text)
        return g_strdup("NULL");
    if (field != PARENT)
        return g_strdup_printf("'%s'", value.text);
    const SimRow *parent = world_find(&turn->rows[CUSTOMER], (int)g_ascii_strtoll(value.text, NULL, 10));
    return parent ? g_strdup_printf("%" G_GINT64_FORMAT, parent->key) : g_strdup("-1");
}

static bool put_row(Turn *turn, int table, const SimRow *row)
{
    Sim *sim = turn->sim;
    g_autoptr(GString) values = g_string_new("NULL");
    if (turn->system == WEB && (!sim_has(sim, WITH_PREPARE) || is_restored(sim, WEB)))
        g_string_printf(values, "(SELECT max(coalesce(max(id), 0), %" G_GINT64_FORMAT ") + 1 FROM %s)",
                        sim->apps[WEB].highest_freed[table], table_names[table]);
    for (int field = 0; field < N_FIELDS; field++) {
        g_autofree char *literal = literal_of(turn, field, row->values[field]);
        g_string_append_printf(values, ", %s", literal);
    }
    if (!world_execute(sim, turn->system,
                       "INSERT INTO %s (id, parent, note, email, score, tag, stamp) VALUES (%s, %d, %s)",
                       table_names[table], values->str, row->thing, stamp_of(turn)))
        return false;
    sim_trace(sim, "%s inserts %s %d as key %lld: %s %s %s %s", system_names[turn->system], table_names[table],
              row->thing, sqlite3_last_insert_rowid(sim->apps[turn->system].db), row->values[PARENT].text,
              row->values[NOTE].text, row->values[EMAIL].text, row->values[SCORE].text);
    return true;
}

static bool insert_thing(Turn *turn, int table, SimRow row)
{
    row.values[NOTE] = fresh_value(turn, NOTE, false);
    if (sim_holds(turn->system, table, SCORE))
        row.values[SCORE] = fresh_value(turn, SCORE, false);
    if (!put_row(turn, table, &row))
        return false;
    for (int field = 0; field < N_FIELDS; field++)
        if (*row.values[field].text)
            log_act(turn, (Act){.thing = row.thing, .field = field, .value = row.values[field]});
    return true;
}

static bool insert(Turn *turn)
{
    Sim *sim = turn->sim;
    const SimRow *parent = any_row(turn, CUSTOMER);
    int table = parent && sim_chance(sim, 0.5) ? SALE : CUSTOMER;
    SimRow row = {.thing = sim->n_things};
    if (row.thing == MOST_THINGS)
        return false;
    if (table == SALE || (parent && sim_has(sim, WITH_SELF_REFERENCES) && sim_chance(sim, 0.4)))
        row.values[PARENT] = word_of("", parent->thing);
    if (table == CUSTOMER)
        row.values[EMAIL] = fresh_value(turn, EMAIL, false);
    sim->things[sim->n_things++] = (Thing){.table = table, .unsettled_at = sim->step};
    return insert_thing(turn, table, row);
}

/* A customer who has just been typed into another system is typed into this one too. */
static bool insert_twin(Turn *turn)
{
    Sim *sim = turn->sim;
    const Act *email = NULL;
    turn->is_prompt = !sim_has(sim, WITH_UNIQUE); /* Only a unique index closes the last instant. */
    if (turn->is_prompt && sim->past_last_look[turn->system])
        return false;
    for (guint i = 0; i < sim->acts->len; i++) {
        const Act *act = &g_array_index(sim->acts, Act, i);
        if (!act->is_delete && act->field == EMAIL && !act->saw.key)
            email = act;
    }
    if (!email || !is_recent(sim, email->step) || sim->things[email->thing].unsettled_at > email->step ||
        world_find(&turn->rows[CUSTOMER], email->thing) || is_restored(sim, turn->system))
        return false;
    if (turn->is_prompt && email->system != turn->system)
        apps_commit(sim, email->system);
    SimRow row = {.thing = email->thing, .values[EMAIL] = email->value};
    sim->things[row.thing].reserved_at = sim->step;
    sim->things[row.thing].relinked = true;
    return insert_thing(turn, CUSTOMER, row);
}

static bool set(Turn *turn, const SimRow *row, int field, Word value)
{
    Sim *sim = turn->sim;
    int table = sim->things[row->thing].table;
    g_autofree char *literal = literal_of(turn, field, value);
    if (was_given(sim, row->thing, field, value) ||
        !world_execute(sim, turn->system, "UPDATE %s SET %s = %s, stamp = %s WHERE id = %" G_GINT64_FORMAT,
                       table_names[table], field_names[field], literal, stamp_of(turn), row->key))
        return false;
    sim_trace(sim, "%s sets %s %d (key %" G_GINT64_FORMAT ") %s: %s -> %s", system_names[turn->system],
              table_names[table], row->thing, row->key, field_names[field], row->values[field].text, value.text);
    log_act(turn, (Act){.thing = row->thing, .saw = *row, .field = field, .value = value});
    if (field == EMAIL)
        sim->things[row->thing].unsettled_at = sim->step + 1;
    return true;
}

static bool edit(Turn *turn)
{
    Sim *sim = turn->sim;
    int table = sim_chance(sim, 0.7) ? CUSTOMER : SALE, field = sim_chance(sim, 0.4) ? NOTE : sim_below(sim, N_FIELDS);
    const SimRow *row = any_row(turn, table);
    if (!row || !sim_holds(turn->system, table, field) || (field == EMAIL && is_reserved(sim, row->thing)))
        return false;
    if (field != PARENT)
        return set(turn, row, field, fresh_value(turn, field, sim_has(sim, WITH_BAD_VALUES) && sim_chance(sim, 0.3)));
    const SimRow *parent = any_row(turn, CUSTOMER);
    return parent && (table == SALE || sim_has(sim, WITH_SELF_REFERENCES)) &&
           set(turn, row, PARENT, word_of("", parent->thing));
}

/* One customer's email passes to another, who may give its own in return. */
static bool pass_email(Turn *turn)
{
    Sim *sim = turn->sim;
    const SimRow *giver = any_row(turn, CUSTOMER), *taker = any_row(turn, CUSTOMER);
    bool may_relink = sim->hub_backup && (!sim->hub_restored_at || is_recent(sim, sim->hub_restored_at));
    if (giver == taker || may_relink || !is_settled(sim, giver->thing) || !is_settled(sim, taker->thing))
        return false;
    sim->things[giver->thing].reserved_at = sim->things[taker->thing].reserved_at = sim->step;
    Word left = sim_chance(sim, 0.5) ? taker->values[EMAIL] : fresh_value(turn, EMAIL, false);
    return world_execute(sim, turn->system, "UPDATE customer SET email = NULL WHERE id = %" G_GINT64_FORMAT,
                         taker->key) &&
           set(turn, giver, EMAIL, left) && set(turn, taker, EMAIL, giver->values[EMAIL]);
}

static bool remove_row(Turn *turn, const SimRow *row, bool by_cascade)
{
    Sim *sim = turn->sim;
    int table = sim->things[row->thing].table;
    int64_t *freed = &sim->apps[turn->system].highest_freed[table];
    *freed = MAX(*freed, row->key);
    sim_trace(sim, "%s deletes %s %d (key %" G_GINT64_FORMAT ")", system_names[turn->system], table_names[table],
              row->thing, row->key);
    log_act(turn, (Act){.thing = row->thing, .is_delete = true, .saw = *row});
    sim->things[row->thing].unsettled_at = sim->step + 1;
    if (turn->system == ERP && sim_has(sim, WITH_SOFT_DELETES))
        return world_execute(sim, ERP, "UPDATE %s SET gone = 1, stamp = %s WHERE id = %" G_GINT64_FORMAT,
                             table_names[table], stamp_of(turn), row->key);
    return by_cascade || world_execute(sim, turn->system, "DELETE FROM %s WHERE id = %" G_GINT64_FORMAT,
                                       table_names[table], row->key);
}

static bool refers_to(const SimRow *row, const SimRow *parent)
{
    return row != parent && g_str_equal(row->values[PARENT].text, word_of("", parent->thing).text);
}

static bool has_children(const Turn *turn, int table, const SimRow *parent)
{
    for (int i = 0; i < turn->rows[table].count; i++)
        if (refers_to(&turn->rows[table].rows[i], parent))
            return true;
    return false;
}

/* After a restore, a missing row is taken for one that the backup lacked. */
static bool erase(Turn *turn)
{
    Sim *sim = turn->sim;
    const SimRow *row = any_row(turn, sim_below(sim, N_TABLES));
    if (!row || is_reserved(sim, row->thing) || has_children(turn, CUSTOMER, row) || is_restored(sim, turn->system))
        return false;
    for (const SimRow *sale = turn->rows[SALE].rows; sale < turn->rows[SALE].rows + turn->rows[SALE].count; sale++)
        if (refers_to(sale, row) && !remove_row(turn, sale, turn->system == CRM))
            return false;
    return remove_row(turn, row, false);
}

/* The row is deleted, and typed again. */
static bool reinsert(Turn *turn)
{
    Sim *sim = turn->sim;
    const SimRow *row = any_row(turn, CUSTOMER);
    if (!row || turn->system == ERP || !is_settled(sim, row->thing) || has_children(turn, CUSTOMER, row) ||
        has_children(turn, SALE, row))
        return false;
    sim->things[row->thing].reserved_at = sim->step;
    sim->things[row->thing].relinked = true;
    return remove_row(turn, row, false) && put_row(turn, CUSTOMER, row);
}

void apps_commit(Sim *sim, int system)
{
    if (sqlite3_get_autocommit(sim->apps[system].db))
        return;
    g_assert(world_execute(sim, system, "COMMIT"));
    sim_trace(sim, "%s commits", system_names[system]);
}

/* False if the hub is writing there. */
static bool begin_turn(Sim *sim, int system, Turn *turn)
{
    turn->sim = sim;
    turn->system = system;
    turn->is_prompt = false;
    if (!world_execute(sim, system, "BEGIN IMMEDIATE"))
        return false;
    for (int table = 0; table < N_TABLES; table++)
        world_read(sim, system, table, &turn->rows[table]);
    return true;
}

void apps_act(Sim *sim)
{
    static const struct {
        bool (*act)(Turn *turn);
        Feature needs;
    } acts[] = {{insert, N_FEATURES},      {insert, N_FEATURES},      {edit, N_FEATURES},        {edit, N_FEATURES},
                {edit, N_FEATURES},        {edit, N_FEATURES},        {erase, WITH_DELETES},     {erase, WITH_DELETES},
                {pass_email, WITH_UNIQUE}, {insert_twin, WITH_TWINS}, {reinsert, WITH_REINSERTS}};
    int system = sim_below(sim, N_SYSTEMS), choice = 0;
    do
        choice = sim_below(sim, G_N_ELEMENTS(acts));
    while (acts[choice].needs != N_FEATURES && !sim_has(sim, acts[choice].needs));
    apps_commit(sim, system);
    Turn turn;
    guint logged = sim->acts->len;
    if (!begin_turn(sim, system, &turn))
        return;
    if (!acts[choice].act(&turn)) {
        if (sim->acts->len > logged)
            sim_trace(sim, "%s rolls that back", system_names[system]);
        g_array_set_size(sim->acts, logged);
        world_execute(sim, system, "ROLLBACK");
    } else if (!turn.is_prompt && sim_has(sim, WITH_LATE_COMMITS) && sim_chance(sim, 0.3)) {
        sim_trace(sim, "%s leaves its transaction open", system_names[system]);
    } else {
        g_assert(world_execute(sim, system, "COMMIT"));
    }
}

/* The lost hub wrote it under a parent that erp had just marked as deleted, and that the restored one never knew. */
static bool is_orphan(const Turn *turn, const SimRow *row)
{
    const Sim *sim = turn->sim;
    return sim->hub_restored_at && turn->system == ERP && *row->values[PARENT].text &&
           world_ask(sim, "erp",
                     "SELECT p.gone FROM %s t JOIN customer p ON p.id = t.parent WHERE t.id = %" G_GINT64_FORMAT,
                     table_names[sim->things[row->thing].table], row->key) > 0 &&
           world_ask(sim, "hub", "SELECT 1 FROM navette_reject WHERE reason = 'unknown-reference'") > 0;
}

/* It goes under its parent's new row, if there is one. */
static bool mend_orphan(Turn *turn, const SimRow *row)
{
    const SimRow *parent = world_find(&turn->rows[CUSTOMER], (int)g_ascii_strtoll(row->values[PARENT].text, NULL, 10));
    if (!parent && (has_children(turn, CUSTOMER, row) || has_children(turn, SALE, row)))
        return set(turn, row, PARENT, (Word){""});
    if (!parent)
        return remove_row(turn, row, false);
    sim_trace(turn->sim, "erp moves %d under key %" G_GINT64_FORMAT, row->thing, parent->key);
    return world_execute(turn->sim, ERP,
                         "UPDATE %s SET parent = %" G_GINT64_FORMAT ", stamp = %s WHERE id = %" G_GINT64_FORMAT,
                         table_names[turn->sim->things[row->thing].table], parent->key, stamp_of(turn), row->key);
}

static bool mend_row(Turn *turn, const SimRow *row)
{
    if (is_orphan(turn, row))
        return mend_orphan(turn, row);
    bool any = false;
    for (int field = 0; field < N_FIELDS; field++)
        if (g_str_has_prefix(row->values[field].text, "bad"))
            any |= set(turn, row, field, fresh_value(turn, field, false));
    return any;
}

bool apps_mend(Sim *sim)
{
    bool any = false;
    for (int system = 0; system < N_SYSTEMS; system++) {
        Turn turn;
        apps_commit(sim, system);
        g_assert(begin_turn(sim, system, &turn));
        for (int table = 0; table < N_TABLES; table++)
            for (int i = 0; i < turn.rows[table].count; i++)
                any |= mend_row(&turn, &turn.rows[table].rows[i]);
        g_assert(world_execute(sim, system, "COMMIT"));
    }
    return any;
}
