/* What stands between the cycle and its databases. Each call to a connector, and each save or commit in the hub, is a
 * step: time passes, an application may write, and the call may fail.
 *
 * A crash is the failure of every call from then on, after which the sequencer is thrown away. A power cut is a crash
 * that also undoes the hub's commits since its last durable one. */
#include "connectors/sqlite/sqlite.h"
#include "hub/store/store.h"
#include "tests/sim/sim.h"

enum { HUB = N_SYSTEMS };
#define UNIX_EPOCH_AS_JULIAN_MS INT64_C(210866760000000)

static Sim *sim;
static int clock_system = -1;
static int calling = -1; /* The system whose connector is at work. The calls that it makes on itself are no steps. */
static bool may_wait;
static GHashTable *scans; /* To their connectors. */
static ConnectorType faulty;
const ConnectorType *const faulty_connectors[] = {&faulty, NULL};

void faults_attach(Sim *attached)
{
    sim = attached;
}

void faults_use_clock(int system)
{
    clock_system = system < 0 ? calling : system;
}

static int64_t now_us(void)
{
    return sim->now_us + (clock_system < 0 ? 0 : sim->apps[clock_system].skew_us);
}

static void sleep_us(int64_t duration_us)
{
    sim->now_us += duration_us;
}

static int sqlite_now(sqlite3_vfs *vfs G_GNUC_UNUSED, sqlite3_int64 *julian_ms)
{
    *julian_ms = UNIX_EPOCH_AS_JULIAN_MS + now_us() / US_PER_MS;
    return SQLITE_OK;
}

/* A connector waits for the lock that an application holds. */
static int sqlite_sleep(sqlite3_vfs *vfs G_GNUC_UNUSED, int duration_us)
{
    if (calling >= 0 && may_wait)
        apps_commit(sim, calling);
    return duration_us;
}

void faults_tick(Sim *ticking)
{
    int pace = sim_below(ticking, 100);
    ticking->step++;
    ticking->now_us += US_PER_MS + (pace < 50   ? 0
                                    : pace < 97 ? sim_below(ticking, 300000)
                                                : sim_below(ticking, 20) * US_PER_SECOND);
}

typedef struct {
    const char *name;
    int system;
    bool is_nested, fails_after;
    GError **error;
} Call;

static bool refuse(const Call *call, FaultKind fault)
{
    ErrorCode code = call->system == HUB ? ERROR_HUB : fault == FAULT_DEADLOCK ? ERROR_RETRY : ERROR_SYSTEM;
    return error_set(call->error, code, "simulated failure");
}

static bool can_deadlock(const char *name)
{
    return g_strv_contains((const char *[]){"write", "lock", "receipt_advance", NULL}, name);
}

/* Whether the call is to be made. */
static bool enter(Call *call)
{
    static const char *const faults[] = {"", "cut", "down", "deadlock", "crash", "power cut"};
    call->is_nested = calling >= 0;
    if (call->is_nested)
        return true;
    if (sim->crashed || (call->system != HUB && sim->down[call->system]))
        return refuse(call, FAULT_DOWN);
    faults_tick(sim);
    if (sim_chance(sim, sim->race_chance)) {
        apps_act(sim);
        sim->now_us += US_PER_MS;
    }
    const char *place = call->system == HUB ? "hub" : system_names[call->system];
    FaultKind fault = sim->step >= sim->fault_step ? sim->fault : FAULT_NONE;
    if (fault == FAULT_DEADLOCK && !can_deadlock(call->name))
        fault = FAULT_NONE;
    if (fault) {
        call->fails_after = sim->fault_after && fault != FAULT_DEADLOCK;
        sim_trace(sim, "%s %s %s in %s", faults[fault], call->fails_after ? "after" : "before", call->name, place);
        sim->fault = FAULT_NONE;
        sim->crashed = fault >= FAULT_CRASH;
        if (fault == FAULT_DOWN && call->system != HUB)
            sim->down[call->system] = true;
        if (!call->fails_after)
            return refuse(call, fault);
    } else if (sim->verbose > 1) {
        sim_trace(sim, "    %s in %s", call->name, place);
    }
    clock_system = calling = call->system == HUB ? -1 : call->system;
    may_wait = !g_str_equal(call->name, "horizon");
    return true;
}

static bool leave(const Call *call, bool ok)
{
    if (!call->is_nested)
        clock_system = calling = -1;
    return ok && (!call->fails_after || refuse(call, FAULT_CUT));
}

/* The body of a function that returns whether `real` went well. */
#define STEP(system_index, step_name, real)                                                                            \
    Call call = {.name = (step_name), .system = (int)(system_index), .error = error};                                  \
    return enter(&call) && leave(&call, real)

static Connector *faulty_open(const System *system, GError **error)
{
    Call call = {.name = "open", .system = (int)system->index, .error = error};
    if (!enter(&call))
        return NULL;
    g_autoptr(Connector) connector = sqlite_connector.open(system, error);
    if (!leave(&call, connector))
        return NULL;
    connector->type = &faulty;
    return g_steal_pointer(&connector);
}

static bool faulty_horizon(Connector *self, char **memory, Horizon *out, GError **error)
{
    STEP(self->system->index, "horizon", sqlite_connector.horizon(self, memory, out, error));
}

static bool faulty_begin(Connector *self, BeginMode mode, GError **error)
{
    sim->in_snapshot[self->system->index] = mode == BEGIN_SNAPSHOT;
    STEP(self->system->index, mode == BEGIN_WRITE ? "begin write" : "begin", sqlite_connector.begin(self, mode, error));
}

static bool faulty_commit(Connector *self, GError **error)
{
    sim->in_snapshot[self->system->index] = false;
    STEP(self->system->index, "commit", sqlite_connector.commit(self, error));
}

static Scan *faulty_scan(Connector *self, const Shape *shape, const Selection *selection, GError **error)
{
    faults_use_clock((int)self->system->index);
    Scan *scan = sqlite_connector.scan(self, shape, selection, error);
    faults_use_clock(-1);
    g_hash_table_insert(scans, scan, self);
    return scan;
}

static bool faulty_scan_next(Scan *scan, Batch *out, GError **error)
{
    const Connector *self = g_hash_table_lookup(scans, scan);
    sim->past_last_look[self->system->index] |= !sim->in_snapshot[self->system->index];
    STEP(self->system->index, "scan", sqlite_connector.scan_next(scan, out, error));
}

static void faulty_scan_close(Scan *scan)
{
    g_hash_table_remove(scans, scan);
    sqlite_connector.scan_close(scan);
}

static bool faulty_fetch(Connector *self, const Shape *shape, const Batch *values, bool lock, Batch *out,
                         GError **error)
{
    STEP(self->system->index, lock ? "lock" : "fetch", sqlite_connector.fetch(self, shape, values, lock, out, error));
}

static bool faulty_digest(Connector *self, const Shape *shape, int64_t *count, int64_t *sum, GError **error)
{
    STEP(self->system->index, "digest", sqlite_connector.digest(self, shape, count, sum, error));
}

static bool faulty_deleted_keys(Connector *self, const Shape *shape, int64_t since_us, size_t most, Batch *out,
                                bool *complete, GError **error)
{
    STEP(self->system->index, "deleted_keys",
         sqlite_connector.deleted_keys(self, shape, since_us, most, out, complete, error));
}

static bool faulty_write(Connector *self, Changes *changes, GError **error)
{
    STEP(self->system->index, "write", sqlite_connector.write(self, changes, error));
}

static bool faulty_receipts_read(Connector *self, Receipt *receipts, size_t count, bool create, GError **error)
{
    STEP(self->system->index, "receipts_read", sqlite_connector.receipts_read(self, receipts, count, create, error));
}

static bool faulty_receipt_advance(Connector *self, const Receipt *receipt, int64_t expected, GError **error)
{
    STEP(self->system->index, "receipt_advance", sqlite_connector.receipt_advance(self, receipt, expected, error));
}

static bool faulty_prune_deletes(Connector *self, const Table *table, int64_t before_us, GError **error)
{
    STEP(self->system->index, "prune_deletes", sqlite_connector.prune_deletes(self, table, before_us, error));
}

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*,*-identifier-naming): the linker's names, for --wrap. */
bool __real_store_save(Store *store, Records *records, GError **error);
bool __wrap_store_save(Store *store, Records *records, GError **error);
bool __real_store_commit(Store *store, bool durable, GError **error);
bool __wrap_store_commit(Store *store, bool durable, GError **error);

bool __wrap_store_save(Store *store, Records *records, GError **error)
{
    STEP(HUB, "save", __real_store_save(store, records, error));
}

static bool commit_hub(Store *store, bool durable, GError **error)
{
    if (!__real_store_commit(store, durable, error))
        return false;
    if (durable && sim->durable_hub) {
        g_bytes_unref(sim->durable_hub);
        sim->durable_hub = world_copy(sim, "hub");
    }
    return true;
}

bool __wrap_store_commit(Store *store, bool durable, GError **error)
{
    Call call = {.name = durable ? "durable commit" : "commit", .system = HUB, .error = error};
    if (enter(&call))
        return leave(&call, commit_hub(store, durable, error));
    store_rollback(store);
    return false;
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*,*-identifier-naming) */

void faults_install(void)
{
    static sqlite3_vfs vfs;
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
    vfs = *sqlite3_vfs_find("unix-excl"); /* Its locks hold between the connections of one process, and are cheap. */
    vfs.xCurrentTimeInt64 = sqlite_now;
    vfs.xSleep = sqlite_sleep;
    sqlite3_vfs_register(&vfs, true);
    clock_replace(now_us, sleep_us);

    scans = g_hash_table_new(NULL, NULL);
    faulty = sqlite_connector;
    faulty.open = faulty_open;
    faulty.horizon = faulty_horizon;
    faulty.begin = faulty_begin;
    faulty.commit = faulty_commit;
    faulty.scan = faulty_scan;
    faulty.scan_next = faulty_scan_next;
    faulty.scan_close = faulty_scan_close;
    faulty.fetch = faulty_fetch;
    faulty.digest = faulty_digest;
    faulty.deleted_keys = faulty_deleted_keys;
    faulty.write = faulty_write;
    faulty.receipts_read = faulty_receipts_read;
    faulty.receipt_advance = faulty_receipt_advance;
    faulty.prune_deletes = faulty_prune_deletes;
}
