#include "connectors/odbc/block.h"

enum { MOST_QUERIES = 128 }; /* In one block. */
enum { MANY_PARAMETERS = 1000 };

struct Blocks {
    Link *link;
    const char *opening;
    GString *held;
    /* The queries that are foreseen and not sent yet. */
    GString *queries;
    GArray *parameters;
    GPtrArray *names;
    Arena *arena;
    GHashTable *answers; /* A query's name to its Batch. */
    Reply known;
};

Blocks *blocks_new(Link *link, const char *opening)
{
    Blocks *blocks = g_new(Blocks, 1);
    *blocks = (Blocks){.link = link,
                       .opening = opening,
                       .held = g_string_new(""),
                       .queries = g_string_new(""),
                       .parameters = g_array_new(FALSE, FALSE, sizeof(Parameter)),
                       .names = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                       .arena = arena_new(),
                       .answers = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                                        (GDestroyNotify)batch_free)};
    return blocks;
}

void blocks_free(Blocks *blocks)
{
    g_string_free(blocks->held, TRUE);
    g_string_free(blocks->queries, TRUE);
    g_array_unref(blocks->parameters);
    g_ptr_array_unref(blocks->names);
    arena_free(blocks->arena);
    g_hash_table_unref(blocks->answers);
    batch_free(blocks->known.rows);
    g_free(blocks);
}

static GBytes *name_of(const Call *call)
{
    GString *name = g_string_new(call->sql);
    for (size_t i = 0; i < call->n_parameters; i++) {
        Value value = call->parameters[i].value;
        g_string_append_printf(name, "\n%zd ", value.data ? (ssize_t)value.size : -1);
        g_string_append_len(name, value.data, (gssize)value.size);
    }
    return g_string_free_to_bytes(name);
}

const Batch *blocks_known(const Blocks *blocks, const Call *call)
{
    if (!g_hash_table_size(blocks->answers))
        return NULL;
    g_autoptr(GBytes) name = name_of(call);
    return g_hash_table_lookup(blocks->answers, name);
}

/* The call's parameters may be those of the last reply, so that is freed last. */
static bool take_answer(Blocks *blocks, const Call *call)
{
    if (!g_hash_table_size(blocks->answers))
        return false;
    g_autoptr(GBytes) name = name_of(call);
    g_autoptr(GBytes) kept = NULL;
    void *rows = NULL;
    if (!g_hash_table_steal_extended(blocks->answers, name, (void **)&kept, &rows))
        return false;
    batch_free(blocks->known.rows);
    blocks->known.rows = rows;
    return true;
}

void blocks_forget(Blocks *blocks)
{
    g_hash_table_remove_all(blocks->answers);
}

void blocks_hold(Blocks *blocks, const char *sql)
{
    g_string_append_printf(blocks->held, "%s;\n", sql);
}

/* Preparing takes a round trip of its own. But a statement about a whole batch will come again, and the driver's time
 * to parse it grows as the square of its length. */
static const Reply *send_call(const Blocks *blocks, Call call)
{
    call.direct = call.n_parameters < MANY_PARAMETERS;
    return link_call(blocks->link, &call);
}

/* Runs what is held, then the call's statements, of which each ends in a semicolon. */
static const Reply *run(Blocks *blocks, Call call)
{
    g_autofree char *sql = g_strconcat(blocks->opening, "\n", blocks->held->str, call.sql, "END", NULL);
    call.sql = sql;
    const Reply *reply = send_call(blocks, call);
    if (reply)
        g_string_truncate(blocks->held, 0);
    return reply;
}

const Reply *blocks_call(Blocks *blocks, const Call *call)
{
    if (!blocks->opening)
        return link_call(blocks->link, call);
    if (call->kind != CALL_SQL || !g_str_has_prefix(call->sql, "SELECT")) {
        blocks_forget(blocks);
        return !blocks->held->len || run(blocks, (Call){.sql = ""}) ? send_call(blocks, *call) : NULL;
    }
    if (take_answer(blocks, call))
        return &blocks->known;
    if (!blocks->held->len)
        return send_call(blocks, *call);
    g_autofree char *sql = g_strconcat(call->sql, ";\n", NULL);
    Call own = *call;
    own.sql = sql;
    return run(blocks, own);
}

bool blocks_end(Blocks *blocks, const char *const *statements)
{
    g_autoptr(GString) sql = g_string_new("");
    for (; *statements; statements++)
        g_string_append_printf(sql, "%s;\n", *statements);
    blocks_forget(blocks);
    g_string_truncate(blocks->held, 0);
    return run(blocks, (Call){.sql = sql->str}) != NULL;
}

void blocks_foresee(Blocks *blocks, const Call *call)
{
    if (blocks->names->len == MOST_QUERIES)
        blocks_send(blocks);
    g_string_append_printf(blocks->queries, "%s;\n", call->sql);
    g_ptr_array_add(blocks->names, name_of(call));
    for (size_t i = 0; i < call->n_parameters; i++) {
        Parameter copy = {value_copy(blocks->arena, call->parameters[i].value), call->parameters[i].binary};
        g_array_append_val(blocks->parameters, copy);
    }
}

void blocks_send(Blocks *blocks)
{
    Call call = {.sql = blocks->queries->str,
                 .parameters = (void *)blocks->parameters->data,
                 .n_parameters = blocks->parameters->len,
                 .apart = true};
    const Reply *reply = blocks->names->len ? run(blocks, call) : NULL;
    for (guint i = 0; reply && reply->results->len == blocks->names->len && i < blocks->names->len; i++)
        g_hash_table_insert(blocks->answers, g_bytes_ref(blocks->names->pdata[i]),
                            g_steal_pointer(&reply->results->pdata[i]));
    g_string_truncate(blocks->queries, 0);
    g_array_set_size(blocks->parameters, 0);
    g_ptr_array_set_size(blocks->names, 0);
    arena_clear(blocks->arena);
}
