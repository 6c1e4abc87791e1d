/* What the steps of a cycle share.
 *
 * Systems are worked on at the same time, but the hub is used by one thread at a time: a thread holds the cycle's
 * mutex except while it waits for its system, inside ASK(). Whenever it lets go, the hub is fit to be committed. */
#pragma once

#include "hub/base/error.h"
#include "hub/flows/options.h"
#include "hub/flows/port/port.h"
#include "hub/ledger/ledger.h"
#include "hub/merge/merge.h"

typedef struct Cycle Cycle;
typedef struct Site Site;

/* A system's connection and its ports, which are kept from one cycle to the next. */
typedef struct {
    Connector *connector;
    Port **ports; /* Per entity; NULL while none is open. */
    int64_t described_us;
} Dock;

void dock_close(Dock *dock, const Mapping *mapping);
void docks_free(Dock *docks, const Mapping *mapping); /* One per system. */

/* One binding, during one cycle. Sets of ids are GHashTables: see ids.h. */
typedef struct {
    Cycle *cycle;
    Site *site;
    const Binding *binding;
    const Entity *entity;
    Progress *progress;
    Port *port;
    GError *error;
    FlowReport in, out;
    RejectCount rejects;     /* As the cycle found them. */
    bool has_rejects;        /* Some row may have an import reject. */
    bool imported;           /* Its import is over, so it may be written. */
    bool holds_inserts;      /* See relink.h. */
    GHashTable *doubted;     /* Keys (char *) of rows that may be our own inserts; or NULL. */
    GHashTable *refused;     /* What each export hands on to the next of Writing.rejected. */
    int64_t deletes_read_us; /* See reuse_catch_up(). */
    struct Echoes *echoes;
    struct Reading *reading;
    struct Writing *writing;
} Flow;

/* One system, during one cycle. */
struct Site {
    Cycle *cycle;
    const System *system;
    Dock *dock;
    Connector *connector;
    GPtrArray *flows; /* Flow *: those that are selected, parents first. */
    GError *error;
    Horizon horizon;
    int64_t skew_us; /* Its clock less ours. */
    bool has_receipts;
    GThread *errand;
    struct Look *look; /* See hub/flows/import/look.h. */
};

struct Cycle {
    const Mapping *mapping;
    const CycleOptions *options;
    const ConnectorType *const *connectors;
    Store *store;
    Ledger *ledger;
    int64_t started_us;
    const bool *selected; /* Per entity. */
    Dock *own_docks;
    Site *sites; /* Per system. */
    Flow *flows; /* Per Binding.number. */
    GMutex mutex;
    GError *error; /* Stops everything. */
    bool stopped;  /* The caller asked it to end early. */
    GPtrArray *warnings;
    struct Feed *feed; /* During a first load. */
    size_t n_echoes;
};

/* `docks` has one per system; with NULL, the connections end with the cycle. The calling thread holds the mutex until
 * cycle_free(). */
Cycle *cycle_new(Ledger *ledger, const ConnectorType *const *connectors, Dock *docks, const CycleOptions *options,
                 const bool *selected, int64_t started_us);
void cycle_free(Cycle *cycle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cycle, cycle_free)

/* Runs `step` on each site that is in use, at the same time, and notes the failures. */
typedef bool (*SiteStep)(Site *site, GError **error);
void cycle_each_site(Cycle *cycle, SiteStep step);
bool cycle_is_sound(const Cycle *cycle, GError **error); /* Else it copies the cycle's error. */
bool cycle_commit(Cycle *cycle, bool durable, GError **error);
/* Between batches. False if the cycle is to end. */
bool cycle_goes_on(Cycle *cycle, GError **error);
bool cycle_count_rejects(Cycle *cycle, GError **error);

/* Each takes `error`, and stops what it concerns: the flow, its system or the whole cycle. */
void site_fail(Site *site, GError *error);
void flow_fail(Flow *flow, GError *error);

bool site_is_up(const Site *site);
bool flow_is_up(const Flow *flow);
Flow *site_flow(const Site *site, const Entity *entity); /* NULL if the system does not hold it. */
static inline Flow *site_flow_at(const Site *site, guint index)
{
    return site->flows->pdata[index];
}

/* The result of `call`, which waits for the system and does not touch the hub. */
#define ASK(site, call) (site_leave(site), site_return(site, call))
void site_leave(Site *site);
bool site_return(Site *site, bool result);
/* Starts a call to the system, and goes on meanwhile if it `is_long`. The next ASK() waits for it. */
void site_send(Site *site, GThreadFunc call, void *data, bool is_long);
void site_wait(Site *site);

/* Work for the hub while it waits. Zeroed, there is none. */
typedef struct {
    bool (*run)(void *data, GError **error);
    void *data;
} Chore;

/* Harmless in a system that has no transactions. */
bool site_begin(Site *site, BeginMode mode, GError **error);
bool site_commit(Site *site, GError **error);
void site_rollback(Site *site);
/* After ERROR_RETRY it clears `error`, pauses and returns true, unless `attempt` was the last. */
bool site_may_retry(Site *site, int attempt, GError **error);

Merge flow_merge(const Flow *flow);
size_t flow_batch_size(const Flow *flow);
bool flow_is_stream(const Flow *flow);
/* Whether a row that has no record is older than `retain`, and so had one that expired. */
bool flow_has_expired(const Flow *flow, const Row *row);
/* family_save(), noting that the binding's rows have import rejects if `records` puts any. */
bool flow_save(Flow *flow, Records *records, GError **error);
/* Loads records by id (int64_t) in batches, passes each to `edit`, and saves them. */
typedef void (*RecordEdit)(Flow *flow, Records *records, Record *record);
bool flow_edit(Flow *flow, const GArray *ids, RecordEdit edit, GError **error);

/* The hub's notes under the flow's binding. */
bool flow_note_get(const Flow *flow, const char *name, Arena *arena, Value *note, GError **error);
bool flow_note_put(const Flow *flow, const char *name, Value note, GError **error);

/* For the caller of the cycle. */
void flow_tell_step(const Flow *flow, Step step);
void flow_tell_progress(const Flow *flow, const FlowReport *report);
