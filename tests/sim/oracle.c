/* The promises, checked against the applications' log. Of the hub it reads only the conflicts. */
#include "tests/sim/sim.h"

typedef struct {
    Sim *sim;
    SimRows rows[N_TABLES]; /* crm's, which all agree with. */
} Trial;

static bool same(Word a, Word b)
{
    return g_ascii_strcasecmp(a.text, b.text) == 0; /* erp writes notes in capitals. */
}

static char *compare_row(int system, int table, const SimRow *row, const SimRows *own, const SimRows *crm)
{
    const SimRow *other = world_find(crm, row->thing);
    const char *name = system_names[system], *what = table_names[table];
    if (world_find(own, row->thing) != row)
        return g_strdup_printf("doubled: %s has %s %d twice", name, what, row->thing);
    if (!other)
        return g_strdup_printf("apart: %s has %s %d, and crm has not", name, what, row->thing);
    for (int field = 0; field < N_FIELDS; field++) {
        Word a = row->values[field], b = other->values[field];
        if (sim_holds(system, table, field) && !(system == ERP ? same(a, b) : g_str_equal(a.text, b.text)))
            return g_strdup_printf("apart: the %s of %s %d is \"%s\" in %s and \"%s\" in crm", field_names[field], what,
                                   row->thing, a.text, name, b.text);
    }
    return NULL;
}

char *oracle_disagreement(Sim *sim)
{
    SimRows crm, own;
    for (int table = 0; table < N_TABLES; table++) {
        world_read(sim, CRM, table, &crm);
        for (int system = 0; system < N_SYSTEMS; system++) {
            world_read(sim, system, table, &own);
            for (int i = 0; i < own.count; i++) {
                char *fault = compare_row(system, table, &own.rows[i], &own, &crm);
                if (fault)
                    return fault;
            }
            for (int i = 0; i < crm.count; i++)
                if (!world_find(&own, crm.rows[i].thing))
                    return g_strdup_printf("apart: crm has %s %d, and %s has not", table_names[table],
                                           crm.rows[i].thing, system_names[system]);
        }
    }
    return NULL;
}

void oracle_read_losses(Sim *sim)
{
#define SPELLED(value)                                                                                                 \
    "coalesce(iif(f.name = 'parent', (SELECT tag FROM customer WHERE hub_id = CAST(" value " AS integer)), " value     \
    "), '')"
    static const char sql[] = "SELECT coalesce(p.tag, s.tag), coalesce(f.name, ''), " SPELLED(
        "kept_value") ", " SPELLED("lost_value") " "
                                                 "FROM navette_conflict c JOIN navette_owner e ON e.id = c.entity LEFT "
                                                 "JOIN navette_owner f ON f.id = c.field "
                                                 "LEFT JOIN customer p ON e.name = 'customer' AND p.hub_id = c.hub_id "
                                                 "LEFT JOIN sale s ON e.name = 'sale' AND s.hub_id = c.hub_id";
    sqlite3 *hub = world_connect(sim, "hub");
    sqlite3_stmt *query = NULL;
    g_assert(sqlite3_prepare_v2(hub, sql, -1, &query, NULL) == SQLITE_OK);
    while (sqlite3_step(query) == SQLITE_ROW) {
        Loss loss = {.thing = sqlite3_column_int(query, 0), .field = N_FIELDS - 1};
        const char *field = (const char *)sqlite3_column_text(query, 1);
        while (loss.field >= 0 && !g_str_equal(field, field_names[loss.field]))
            loss.field--;
        g_strlcpy(loss.kept.text, (const char *)sqlite3_column_text(query, 2), sizeof(Word));
        g_strlcpy(loss.lost.text, (const char *)sqlite3_column_text(query, 3), sizeof(Word));
        sim_trace(sim, "conflict on %d %s: kept %s, lost %s", loss.thing, field, loss.kept.text, loss.lost.text);
        if (g_str_equal(field, "tag"))
            sim_fail(sim, "mixed: %s and %s were taken for one thing", loss.kept.text, loss.lost.text);
        g_array_append_val(sim->losses, loss);
    }
    sqlite3_finalize(query);
    sqlite3_close(hub);
}

static const Act *act_at(const Trial *trial, guint index)
{
    return &g_array_index(trial->sim->acts, Act, index);
}

static const SimRow *final_row(const Trial *trial, int thing)
{
    return world_find(&trial->rows[trial->sim->things[thing].table], thing);
}

static const Act *find_write(const Trial *trial, int thing, int field, Word value)
{
    for (guint i = 0; i < trial->sim->acts->len; i++) {
        const Act *act = act_at(trial, i);
        if (act->thing == thing && !act->is_delete && act->field == field && same(act->value, value))
            return act;
    }
    return NULL;
}

static bool has_lost(const Trial *trial, int thing, int field, Word value)
{
    for (guint i = 0; i < trial->sim->losses->len; i++) {
        const Loss *loss = &g_array_index(trial->sim->losses, Loss, i);
        if (loss->thing == thing && loss->field == field && (field < 0 || same(loss->lost, value)))
            return true;
    }
    return false;
}

/* A system that lacks the field counts as having seen a write once a cycle has found its row still there. */
static bool saw(const Trial *trial, const Act *later, const Act *write)
{
    const Sim *sim = trial->sim;
    if (later->thing != write->thing || (!later->is_delete && later->field != write->field))
        return false;
    if (sim_holds(later->system, sim->things[write->thing].table, write->field))
        return same(later->saw.values[write->field], write->value);
    for (guint i = 0; i < sim->cycle_steps->len; i += 2)
        if (g_array_index(sim->cycle_steps, int64_t, i) < later->step &&
            g_array_index(sim->cycle_steps, int64_t, i + 1) >= write->step)
            return true;
    return false;
}

static bool check_write(const Trial *trial, const Act *write)
{
    const SimRow *row = final_row(trial, write->thing);
    if ((row && same(row->values[write->field], write->value)) ||
        has_lost(trial, write->thing, write->field, write->value))
        return true;
    for (guint i = 0; i < trial->sim->acts->len; i++)
        if (saw(trial, act_at(trial, i), write))
            return true;
    return sim_fail(trial->sim, "lost: the %s \"%s\" that %s gave to %d", field_names[write->field], write->value.text,
                    system_names[write->system], write->thing);
}

static bool was_deleted(const Trial *trial, int thing)
{
    for (guint i = 0; i < trial->sim->acts->len; i++)
        if (act_at(trial, i)->is_delete && act_at(trial, i)->thing == thing)
            return true;
    return false;
}

/* A child comes back along with a parent that was deleted with it. */
static bool may_come_back(const Trial *trial, int thing, bool *tried)
{
    if (tried[thing] || !was_deleted(trial, thing))
        return false;
    tried[thing] = true;
    if (trial->sim->things[thing].relinked || has_lost(trial, thing, -1, (Word){""}))
        return true;
    for (guint i = 0; i < trial->sim->acts->len; i++) {
        const Act *act = act_at(trial, i);
        if (act->thing == thing && !act->is_delete && act->field == PARENT &&
            may_come_back(trial, (int)g_ascii_strtoll(act->value.text, NULL, 10), tried))
            return true;
    }
    return false;
}

/* A restored hub cannot miss a row that it does not know: one made since the backup, or made again. */
static bool is_unknown_to_backup(const Trial *trial, const Act *delete)
{
    const Sim *sim = trial->sim;
    for (guint i = 0; sim->hub_restored_at && i < sim->acts->len; i++) {
        const Act *act = act_at(trial, i);
        if (act != delete &&act->thing == delete->thing && (act->is_delete || !act->saw.key) &&
            act->step >= sim->hub_backup_settled_at)
            return true;
    }
    return false;
}

static bool check_delete(const Trial *trial, const Act *act)
{
    bool is_undone = act->step <= trial->sim->apps[act->system].restored_at; /* The hub may never have seen the row. */
    if (!final_row(trial, act->thing) || is_undone || is_unknown_to_backup(trial, act) ||
        may_come_back(trial, act->thing, (bool[MOST_THINGS]){0}))
        return true;
    return sim_fail(trial->sim, "undeleted: %d, which %s deleted, is back with no conflict", act->thing,
                    system_names[act->system]);
}

static bool has_won(const Trial *trial, int thing, int field, Word value)
{
    for (guint i = 0; i < trial->sim->losses->len; i++) {
        const Loss *loss = &g_array_index(trial->sim->losses, Loss, i);
        if (loss->thing == thing && loss->field == field && same(loss->kept, value))
            return true;
    }
    return false;
}

/* A restored hub may have only erp's spelling left. It may also find, and put in conflict, a reference that the lost
 * hub was about to correct: one whose key had just passed to another row. */
static bool is_given(const Trial *trial, int thing, int field, Word value)
{
    const Act *write = find_write(trial, thing, field, value);
    if (trial->sim->hub_restored_at)
        return write || (field == PARENT && has_won(trial, thing, field, value));
    return write && g_str_equal(write->value.text, value.text);
}

static bool check_final_row(const Trial *trial, const SimRow *row)
{
    for (int field = 0; field < N_FIELDS; field++) {
        if (*row->values[field].text && !is_given(trial, row->thing, field, row->values[field]))
            return sim_fail(trial->sim, "echo: nobody gave %d the %s \"%s\"", row->thing, field_names[field],
                            row->values[field].text);
    }
    return true;
}

static bool descends(const Trial *trial, const Loss *loss, Word value, Word ancestor)
{
    for (const Act *act; (act = find_write(trial, loss->thing, loss->field, value));) {
        value = act->saw.values[loss->field];
        if (*value.text && same(value, ancestor))
            return true;
    }
    return false;
}

/* Whether `thing`, or one that ever referred to it, was written elsewhere since all was last settled. */
static bool was_contested(const Trial *trial, const Act *delete, int thing, bool *tried)
{
    if (tried[thing])
        return false;
    tried[thing] = true;
    for (guint i = 0; i < trial->sim->acts->len; i++) {
        const Act *act = act_at(trial, i);
        if (act->is_delete)
            continue;
        if (act->thing == thing && act->system != delete->system && act->step >= delete->settled_at)
            return true;
        if (act->field == PARENT && g_ascii_strtoll(act->value.text, NULL, 10) == thing &&
            was_contested(trial, delete, act->thing, tried))
            return true;
    }
    return trial->sim->things[thing].relinked;
}

static bool check_lost_delete(const Trial *trial, int thing)
{
    for (guint i = 0; i < trial->sim->acts->len; i++) {
        const Act *act = act_at(trial, i);
        if (act->is_delete && act->thing == thing && was_contested(trial, act, thing, (bool[MOST_THINGS]){0}))
            return true;
    }
    return sim_fail(trial->sim, "false conflict: the delete of %d lost to nothing", thing);
}

/* Two writes conflict only if neither came of the other; unless a person or a restore brought an old value back. */
static bool check_loss(const Trial *trial, const Loss *loss)
{
    const Sim *sim = trial->sim;
    if (sim->things[loss->thing].relinked || sim_has(sim, WITH_MANUAL) || sim_has(sim, WITH_SPLITS) ||
        sim_has(sim, WITH_RESTORES) || sim->hub_restored_at)
        return true;
    if (loss->field < 0)
        return check_lost_delete(trial, loss->thing);
    return (!same(loss->kept, loss->lost) && !descends(trial, loss, loss->kept, loss->lost) &&
            !descends(trial, loss, loss->lost, loss->kept)) ||
           sim_fail(trial->sim, "false conflict: \"%s\" and \"%s\" on %d", loss->kept.text, loss->lost.text,
                    loss->thing);
}

bool oracle_check_history(Sim *sim)
{
    if (sim_has(sim, WITH_MERGES))
        return true;
    Trial trial = {.sim = sim};
    oracle_read_losses(sim);
    for (int table = 0; table < N_TABLES; table++) {
        world_read(sim, CRM, table, &trial.rows[table]);
        for (int i = 0; i < trial.rows[table].count; i++)
            check_final_row(&trial, &trial.rows[table].rows[i]);
    }
    for (guint i = 0; i < sim->acts->len; i++)
        (act_at(&trial, i)->is_delete ? check_delete : check_write)(&trial, act_at(&trial, i));
    for (guint i = 0; i < sim->losses->len; i++)
        check_loss(&trial, &g_array_index(sim->losses, Loss, i));
    return !sim->failure;
}
