/* A seeded simulation: the real cycle, over three real SQLite systems and a SQLite hub, while applications write and
 * things fail between any two of its steps. The seed decides everything, the clock included. See docs/simulation.md. */
#pragma once

#include <sqlite3.h>

#include "hub/base/clock.h"
#include "hub/service/sequencer.h"

enum { CRM, ERP, WEB, N_SYSTEMS }; /* crm cascades; erp is lossy, and lacks `score`; web reuses keys. */
enum { CUSTOMER, SALE, N_TABLES };
/* A customer has all four; a sale has the first two. PARENT is a customer, and is spelled as that one's tag. */
enum { PARENT, NOTE, EMAIL, SCORE, N_FIELDS };
enum { MOST_THINGS = 128 };

extern const char *const system_names[N_SYSTEMS], *const table_names[N_TABLES], *const field_names[N_FIELDS];

/* What a run may have. Each seed draws its own set, so that no hazard always hides another. */
typedef enum {
    WITH_RACES,
    WITH_FAULTS,
    WITH_DELETES,
    WITH_LATE_COMMITS,
    WITH_SKEW,
    WITH_UNIQUE,
    WITH_TWINS,
    WITH_REINSERTS,
    WITH_BAD_VALUES,
    WITH_SELF_REFERENCES,
    WITH_SOFT_DELETES,
    WITH_PREPARE,
    WITH_NO_STAMPS,
    WITH_PRIORITY,
    WITH_MANUAL,
    WITH_HOLDS,
    WITH_SMALL_BATCHES,
    WITH_RESTORES,
    WITH_HUB_RESTORES,
    WITH_DERIVED,
    WITH_SPLITS,
    WITH_MERGES, /* Two things become one, so only convergence is checked. */
    N_FEATURES,
} Feature;

typedef struct {
    char text[16]; /* Empty for null. */
} Word;

/* A row as an application sees it. The tag says which thing it is, and is never edited. */
typedef struct {
    int64_t key;
    int thing;
    Word values[N_FIELDS];
} SimRow;

typedef struct {
    SimRow rows[2 * MOST_THINGS];
    int count;
} SimRows;

/* One real customer or sale. Times are in steps. */
typedef struct {
    int table;
    int64_t unsettled_at; /* When it was last created or deleted, or its email changed. */
    int64_t reserved_at;  /* Since then it relies on `match`, or on its email being its own. */
    bool relinked;        /* Two of its rows met as in linking, where any two values are a conflict. */
} Thing;

/* An application's write. No field of a thing is ever given the same value twice. */
typedef struct {
    int system, thing;
    int64_t step, settled_at;
    bool is_delete;
    SimRow saw; /* The row before it; blank for an insert. */
    int field;
    Word value;
} Act;

typedef struct {
    int thing, field; /* The field is -1 where a delete lost. */
    Word kept, lost;
} Loss;

typedef enum { FAULT_NONE, FAULT_CUT, FAULT_DOWN, FAULT_DEADLOCK, FAULT_CRASH, FAULT_POWER, N_FAULTS } FaultKind;

typedef struct {
    sqlite3 *db;
    GHashTable *statements;
    int64_t skew_us;
    int64_t highest_freed[N_TABLES]; /* Among the keys that it deleted, and that the hub may not know to be free. */
    int64_t restored_at;
    bool is_resynced;
    GBytes *backup;
} App;

typedef struct {
    uint32_t seed, features;
    int verbose;
    GRand *random;
    const char *folder;
    Mapping *mapping;
    Sequencer *sequencer;
    char *failure; /* The first broken promise. */

    int64_t now_us, step;
    int64_t settled_at;  /* All that came before this step has reached every system. */
    GArray *cycle_steps; /* int64_t: the first and the last step of each cycle. */

    App apps[N_SYSTEMS];
    Thing things[MOST_THINGS];
    int n_things, n_values;
    GArray *acts;   /* Act */
    GArray *losses; /* Loss: the conflicts that the hub has recorded, before a restore too. */
    GBytes *hub_backup;
    int64_t hub_backup_settled_at, hub_restored_at;

    /* Of the cycle that is running. */
    double race_chance;
    FaultKind fault;
    int64_t fault_step;
    bool fault_after; /* The call takes effect, and only its answer is lost. */
    bool crashed, down[N_SYSTEMS];
    bool in_snapshot[N_SYSTEMS], past_last_look[N_SYSTEMS]; /* The hub looks for twins once more before it inserts. */
    GBytes *durable_hub;
} Sim;

static inline bool sim_has(const Sim *sim, Feature feature)
{
    return sim->features >> feature & 1;
}

static inline int sim_below(Sim *sim, int count)
{
    return g_rand_int_range(sim->random, 0, count);
}

static inline bool sim_chance(Sim *sim, double chance)
{
    return g_rand_double(sim->random) < chance;
}

static inline bool sim_holds(int system, int table, int field)
{
    return table == SALE ? field <= NOTE : !(system == ERP && field == SCORE);
}

/* run.c */
extern const char *const feature_names[N_FEATURES];
typedef struct {
    uint32_t with, without; /* A bit per Feature. */
    const char *folder;
    int verbose;
} Setup;
char *sim_run(uint32_t seed, const Setup *setup); /* What went wrong, or NULL. */
void sim_trace(const Sim *sim, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool sim_fail(Sim *sim, const char *format, ...) G_GNUC_PRINTF(2, 3); /* Returns false. */

/* world.c: the files and the mapping. */
void world_build(Sim *sim);
void world_close(Sim *sim);
void world_remove(const char *folder);
sqlite3 *world_connect(const Sim *sim, const char *name);
GBytes *world_copy(const Sim *sim, const char *name);
void world_replace(const Sim *sim, const char *name, GBytes *copy); /* Nothing may have it open. */
void world_reconnect(Sim *sim, int system, GBytes *copy);
bool world_execute(Sim *sim, int system, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The first value that a query gives, or -1. */
int64_t world_ask(const Sim *sim, const char *name, const char *format, ...) G_GNUC_PRINTF(3, 4);
void world_read(Sim *sim, int system, int table, SimRows *out); /* The live rows. */
const SimRow *world_find(const SimRows *rows, int thing);

/* apps.c */
void apps_act(Sim *sim);
void apps_commit(Sim *sim, int system);
bool apps_mend(Sim *sim); /* Overwrites the bad values, and says whether there were any. */

/* stewards.c */
void stewards_act(Sim *sim);
bool stewards_resolve(Sim *sim); /* Settles each open conflict one way or the other, and says whether there were any. */

/* restores.c */
void restores_act(Sim *sim, bool is_settled);
void restores_resync_system(Sim *sim, int system);
void restores_resync_hub(Sim *sim);
bool restores_relink(
    Sim *sim); /* Joins or lets through what a restored hub holds back, and says whether it held any. */

/* faults.c */
extern const ConnectorType *const faulty_connectors[];
void faults_install(void);
void faults_attach(Sim *sim);
void faults_use_clock(int system); /* -1: the hub's. */
void faults_tick(Sim *sim);

/* derived.c */
void derived_add_entities(GString *yaml);
void derived_create_tables(Sim *sim);
bool derived_check(Sim *sim);

/* oracle.c */
char *oracle_disagreement(Sim *sim); /* NULL if all systems hold the same things, once each. */
void oracle_read_losses(Sim *sim);
bool oracle_check_history(Sim *sim);
