#include "connectors/odbc/link.h"

#include "connectors/odbc/session.h"
#include "connectors/odbc/watchdog.h"
#include "connectors/odbc/wide.h"
#include "hub/base/error.h"

enum {
    GRACE_MS = 500,      /* Lets the server's own lock time-out speak first. */
    FAREWELL_MS = 3000,  /* For closing, where nothing is at stake. */
    OUTPUT_BYTES = 8000, /* For a key that comes back in a parameter. */
};

struct Link {
    Session *session;
    Watchdog *watchdog;
    int64_t limit_ms;
    Diagnostic silence;
    Patience patience;
    bool condemned;
};

Link *link_open(const System *system, GError **error)
{
    Address address;
    if (!address_resolve(system, &address, error))
        return NULL;
    Session *session = g_new(Session, 1);
    *session = (Session){.address = address,
                         .timeout_s = (unsigned)((system->timeout_ms + 999) / 1000),
                         .arena = arena_new(),
                         .reply = {batch_new(0), 0, g_ptr_array_new_with_free_func((GDestroyNotify)batch_free)}};
    Link *link = g_new(Link, 1);
    *link = (Link){session, watchdog_new(session, session_free), session->timeout_s * INT64_C(1000) + GRACE_MS,
                   .silence.state = "HYT01"};
    g_snprintf(link->silence.text, sizeof link->silence.text, "timed out: the server gave no answer within %u s",
               session->timeout_s);
    if (watchdog_run(link->watchdog, session_connect, link->limit_ms, link->patience) && !session->failed)
        return link;

    const Diagnostic *diagnostic = link_diagnostic(link);
    error_set(error, ERROR_SYSTEM, "could not connect to \"%s\": %s", system->name, diagnostic->text);
    if (g_str_has_prefix(diagnostic->state, "IM") || g_str_equal(diagnostic->state, "01000"))
        error_hint(error, "Drivers are listed by `odbcinst -q -d`, and data sources by `odbcinst -q -s`.");
    link_close(link);
    return NULL;
}

void link_close(Link *link)
{
    if (!link)
        return;
    watchdog_free(link->watchdog, FAREWELL_MS);
    g_free(link);
}

void link_set_patience(Link *link, bool (*goes_on)(void *data), void *data)
{
    link->patience = (Patience){goes_on, data};
}

const Product *link_product(const Link *link)
{
    return &link->session->product;
}

const Diagnostic *link_diagnostic(const Link *link)
{
    return watchdog_gave_up(link->watchdog) ? &link->silence : &link->session->diagnostic;
}

void link_condemn(Link *link)
{
    if (!link_is_abandoned(link))
        g_strlcpy(link->session->diagnostic.state, "08S01", sizeof link->session->diagnostic.state);
    link->condemned = true;
}

bool link_is_abandoned(const Link *link)
{
    return watchdog_gave_up(link->watchdog);
}

static Buffer new_buffer(Arena *arena, size_t stride, size_t n_sets, bool binary)
{
    return (Buffer){arena_alloc(arena, stride * n_sets), arena_array(arena, SQLLEN, n_sets), (SQLLEN)stride, binary};
}

static Buffer stage_parameter(Session *session, const Call *call, size_t index)
{
    const Parameter *first = &call->parameters[index];
    size_t n_sets = session->call.n_sets, longest = 0;
    bool wide = session_c_type(session, first->binary) == SQL_C_WCHAR;
    for (size_t set = 0; set < n_sets; set++)
        longest = MAX(longest, first[set * call->n_parameters].value.size);
    Buffer buffer = new_buffer(session->arena, (longest + 1) * (wide ? sizeof(SQLWCHAR) : 1), n_sets, first->binary);
    for (size_t set = 0; set < n_sets; set++) {
        Value value = first[set * call->n_parameters].value;
        void *place = buffer.data + set * (size_t)buffer.stride;
        if (value_is_null(value)) {
            buffer.sizes[set] = SQL_NULL_DATA;
        } else if (wide) {
            buffer.sizes[set] = (SQLLEN)(wide_from_text(value, place) * sizeof(SQLWCHAR));
        } else {
            memcpy(place, value.data, value.size);
            buffer.sizes[set] = (SQLLEN)value.size;
        }
    }
    return buffer;
}

/* Copies the call, as the driver may still be reading it after we have given up and our caller has moved on. */
static void stage(Session *session, const Call *call)
{
    arena_clear(session->arena);
    session->call = *call;
    session->call.parameters = NULL;
    session->call.n_sets = MAX(call->n_sets, 1);
    session->call.sql = value_copy(session->arena, value_of(call->sql)).data;
    session->buffers = arena_array(session->arena, Buffer, call->n_parameters + call->n_outputs + 1);
    for (size_t i = 0; i < call->n_parameters; i++)
        session->buffers[i] = stage_parameter(session, call, i);
    for (size_t i = 0; i < call->n_outputs; i++)
        session->buffers[call->n_parameters + i] = new_buffer(session->arena, OUTPUT_BYTES, 1, false);
}

const Reply *link_call(Link *link, const Call *call)
{
    if (link->condemned || link_is_abandoned(link))
        return NULL;
    stage(link->session, call);
    if (!watchdog_run(link->watchdog, session_call, call->unhurried ? 0 : link->limit_ms, link->patience) ||
        link->session->failed)
        return NULL;
    return &link->session->reply;
}
