/* One run: rounds of writes and troubled cycles, then healing, then the checks. */
#include <stdio.h>

#include "hub/service/rejects.h"
#include "tests/sim/sim.h"

enum { MOST_ROUNDS = 7, MOST_ACTS_PER_ROUND = 8, USUAL_STEPS_PER_CYCLE = 150, MOST_HEALING_CYCLES = 12 };
#define START_US INT64_C(1800000000000000)

const char *const feature_names[] = {
    "races",         "faults",          "deletes",      "late-commits", "skew",      "unique",   "twins",  "reinserts",
    "bad-values",    "self-references", "soft-deletes", "prepare",      "no-stamps", "priority", "manual", "holds",
    "small-batches", "restores",        "hub-restores", "derived",      "splits",    "merges"};

void sim_trace(const Sim *sim, const char *format, ...)
{
    if (!sim->verbose)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    printf("%5" G_GINT64_FORMAT " %9.3f  %s\n", sim->step, (double)(sim->now_us - START_US) / US_PER_SECOND, text);
}

bool sim_fail(Sim *sim, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!sim->failure)
        sim->failure = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return false;
}

static void trace_rows(Sim *sim)
{
    for (int system = 0; system < N_SYSTEMS; system++) {
        g_autoptr(GString) line = g_string_new(NULL);
        for (int table = 0; table < N_TABLES; table++) {
            SimRows rows;
            world_read(sim, system, table, &rows);
            for (const SimRow *row = rows.rows; row < rows.rows + rows.count; row++)
                g_string_append_printf(line, " %c%d#%" G_GINT64_FORMAT "(%s,%s,%s,%s)", *table_names[table], row->thing,
                                       row->key, row->values[PARENT].text, row->values[NOTE].text,
                                       row->values[EMAIL].text, row->values[SCORE].text);
        }
        sim_trace(sim, "    %s:%s", system_names[system], line->str);
    }
}

static void trace_report(Sim *sim, const Report *report)
{
    sim_trace(sim, "cycle ends: exit %d, imported %d, exported %d, conflicts %d", report->status, (int)report->imported,
              (int)report->exported, (int)report->conflicts);
    trace_rows(sim);
    g_autoptr(Store) store = report->rejects ? store_open(sim->mapping, STORE_READ, NULL) : NULL;
    g_autoptr(json_object) rejects = store ? rejects_list(store, &(RejectFilter){0}, (Page){0}, NULL) : NULL;
    for (size_t i = 0; i < json_count(rejects); i++) {
        json_object *reject = json_at(rejects, i);
        sim_trace(sim, "    reject %s %s %s %s: %s", json_get_text(reject, "entity"),
                  json_get_text(reject, "direction"), json_get_text(reject, "system"), json_get_text(reject, "row"),
                  json_get_text(reject, "message"));
    }
}

/* Only what the simulation did may fail. A system that was restored is stopped, and the operator does as told. */
static void judge_failures(Sim *sim, const Report *report)
{
    if (report->error && sim->hub_restored_at && strstr(report->error->message, "navette resync --hub"))
        restores_resync_hub(sim);
    else if (report->error && !strstr(report->error->message, "simulated"))
        sim_fail(sim, "stopped: %s", report->error->message);
    for (guint i = 0; i < report->failures->len; i++) {
        const Failure *failure = &g_array_index(report->failures, Failure, i);
        if (sim->apps[failure->system->index].restored_at && strstr(failure->message, "navette resync"))
            restores_resync_system(sim, (int)failure->system->index);
        else if (!strstr(failure->message, "simulated"))
            sim_fail(sim, "failed: %s", failure->message);
    }
}

static void calm_down(Sim *sim)
{
    if (sim->crashed)
        g_clear_pointer(&sim->sequencer, sequencer_free);
    if (sim->crashed && sim->durable_hub)
        world_replace(sim, "hub", sim->durable_hub);
    g_clear_pointer(&sim->durable_hub, g_bytes_unref);
    sim->race_chance = 0;
    sim->fault = FAULT_NONE;
    sim->crashed = false;
    for (int system = 0; system < N_SYSTEMS; system++)
        sim->down[system] = sim->in_snapshot[system] = sim->past_last_look[system] = false;
}

static bool is_any_open(const Sim *sim)
{
    for (int system = 0; system < N_SYSTEMS; system++)
        if (!sqlite3_get_autocommit(sim->apps[system].db))
            return true;
    return false;
}

static Report *cycle(Sim *sim, CycleOptions options)
{
    options.single_thread = true;
    options.batch_rows = sim_has(sim, WITH_SMALL_BATCHES) ? 1 + sim->seed % 3 : 0;
    if (!sim->sequencer)
        sim->sequencer = sequencer_new(sim->mapping, faulty_connectors);
    faults_tick(sim);
    sim_trace(sim, "cycle starts%s%s", options.full ? ", full" : "", options.allow_deletes ? ", allowing deletes" : "");
    guint n_acts = sim->acts->len;
    bool was_open = is_any_open(sim);
    g_array_append_val(sim->cycle_steps, sim->step);
    Report *report = sequencer_run(sim->sequencer, &options);
    g_array_append_val(sim->cycle_steps, sim->step);
    calm_down(sim);
    faults_tick(sim);
    if (report->status == EXIT_CLEAN && !was_open && sim->acts->len == n_acts) {
        sim->settled_at = sim->step;
        for (int system = 0; system < N_SYSTEMS; system++)
            memset(sim->apps[system].highest_freed, 0, sizeof sim->apps[system].highest_freed);
    }
    if (sim->verbose)
        trace_report(sim, report);
    judge_failures(sim, report);
    return report;
}

static void plan_trouble(Sim *sim)
{
    if (sim_has(sim, WITH_RACES) && sim_chance(sim, 0.6))
        sim->race_chance = 0.1 * g_rand_double(sim->random);
    if (!sim_has(sim, WITH_FAULTS) || sim_chance(sim, 0.35))
        return;
    sim->fault = 1 + sim_below(sim, N_FAULTS - 1);
    sim->fault_step = sim->step + sim_below(sim, USUAL_STEPS_PER_CYCLE);
    sim->fault_after = sim_chance(sim, 0.5);
    if (sim->fault == FAULT_POWER)
        sim->durable_hub = world_copy(sim, "hub");
}

static void play_round(Sim *sim)
{
    for (int acts = 1 + sim_below(sim, MOST_ACTS_PER_ROUND); acts > 0; acts--) {
        faults_tick(sim);
        apps_act(sim);
    }
    if (sim_chance(sim, 0.1))
        sim->now_us += sim_below(sim, 3 * 60) * US_PER_MINUTE;
    plan_trouble(sim);
    report_free(cycle(sim, (CycleOptions){.full = sim_chance(sim, 0.05), .allow_deletes = sim_chance(sim, 0.2)}));
    restores_act(sim, sim->settled_at == sim->step);
    stewards_act(sim);
    if (sim_chance(sim, 0.1))
        g_clear_pointer(&sim->sequencer, sequencer_free);
}

/* A restore leaves no sign if it undid only what the hub never saw. The audit finds the rows that it brought back. */
static bool needs_audit(const Sim *sim)
{
    const App *app = &sim->apps[sim->seed % N_SYSTEMS];
    return app->restored_at && !app->is_resynced;
}

/* People mend what only they can. After the last of that, one cycle must be enough. */
static bool heal(Sim *sim)
{
    int idle_cycles = 0;
    g_autofree char *first_fault = NULL;
    apps_mend(sim);
    for (int i = 0; i < MOST_HEALING_CYCLES && !sim->failure; i++) {
        g_autoptr(Report) report = cycle(sim, (CycleOptions){.full = needs_audit(sim), .allow_deletes = true});
        bool mended = apps_mend(sim);
        if (stewards_resolve(sim) || mended || report->status == EXIT_FAILED || restores_relink(sim)) {
            idle_cycles = 0;
            continue;
        }
        g_autofree char *fault = oracle_disagreement(sim);
        if (!fault && report->status == EXIT_CLEAN)
            return !idle_cycles || sim_fail(sim, "slow: %d cycles more, after %s", idle_cycles, first_fault);
        if (!idle_cycles++) {
            g_free(first_fault);
            first_fault = g_strdup(fault ? fault : "rejects are open");
        }
        if (idle_cycles > 2)
            return sim_fail(sim, "%s", fault ? fault : "stuck: rejects stay open");
    }
    return sim_fail(sim, "stuck: healing does not end");
}

static bool check_quiet(Sim *sim)
{
    g_autoptr(Report) report = cycle(sim, (CycleOptions){.full = sim->seed % 2});
    return (!report->imported && !report->exported && !report->conflicts && report->status == EXIT_CLEAN) ||
           sim_fail(sim, "restless: one more cycle imported %d and exported %d, with exit %d", (int)report->imported,
                    (int)report->exported, report->status);
}

static void draw_features(Sim *sim, const Setup *setup)
{
    for (Feature feature = 0; feature < N_FEATURES; feature++) {
        double chance = feature <= WITH_DELETES  ? 0.8
                        : feature >= WITH_SPLITS ? 0.1
                        : feature >= WITH_MANUAL ? 0.25
                                                 : 0.4;
        sim->features |= ((uint32_t)sim_chance(sim, chance) << feature | setup->with) & ~setup->without;
    }
    if (sim_has(sim, WITH_MERGES)) /* These rely on each thing staying itself. */
        sim->features &=
            ~(1U << WITH_TWINS | 1U << WITH_REINSERTS | 1U << WITH_UNIQUE | 1U << WITH_RESTORES | 1U << WITH_DERIVED);
    if (sim_has(sim, WITH_RESTORES) || sim_has(sim, WITH_MERGES))
        sim->features &= ~(1U << WITH_HUB_RESTORES);
    for (Feature feature = 0; feature < N_FEATURES; feature++)
        if (sim_has(sim, feature))
            sim_trace(sim, "with %s", feature_names[feature]);
}

char *sim_run(uint32_t seed, const Setup *setup)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GArray) acts = g_array_new(FALSE, FALSE, sizeof(Act));
    g_autoptr(GArray) cycle_steps = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autoptr(GArray) losses = g_array_new(FALSE, FALSE, sizeof(Loss));
    Sim sim = {.seed = seed,
               .verbose = setup->verbose,
               .random = random,
               .folder = setup->folder,
               .now_us = START_US,
               .step = 1,
               .acts = acts,
               .losses = losses,
               .cycle_steps = cycle_steps};
    faults_attach(&sim);
    draw_features(&sim, setup);
    g_rand_set_seed(random, ~seed); /* A new feature then changes only the runs that have it. */
    for (int system = 0; sim_has(&sim, WITH_SKEW) && system < N_SYSTEMS; system++)
        sim.apps[system].skew_us = (sim_below(&sim, 1200) - 600) * US_PER_SECOND;
    if (sim_has(&sim, WITH_PREPARE)) /* Only SQLite reuses keys, and it has the hub's clock. */
        sim.apps[WEB].skew_us = 0;
    world_build(&sim);
    for (int rounds = 2 + sim_below(&sim, MOST_ROUNDS - 1); rounds > 0 && !sim.failure; rounds--)
        play_round(&sim);
    if (!sim.failure && heal(&sim) && check_quiet(&sim) && (!sim_has(&sim, WITH_DERIVED) || derived_check(&sim)))
        oracle_check_history(&sim);
    g_clear_pointer(&sim.sequencer, sequencer_free);
    world_close(&sim);
    faults_attach(NULL);
    return sim.failure;
}
