#include "hub/flows/twins.h"

#include "hub/base/error.h"

/* An API may tell its tenants apart by headers. */
static bool are_one(const Binding *a, const Table *of_a, const Binding *b, const Table *of_b)
{
    if (!of_a || !of_b || of_a->schemaless || of_b->schemaless)
        return false;
    if (of_a->identity && of_b->identity && g_str_equal(of_a->identity, of_b->identity))
        return true;
    return g_str_equal(a->system->url, b->system->url) && g_str_equal(of_a->name, of_b->name);
}

/* Whether each row that `writer` inserts has a value that passes the filter. */
static bool is_passed(const Filter *filter, const Binding *writer)
{
    for (const Filter *own = writer->where; own < writer->where + writer->n_where; own++) {
        if (g_ascii_strcasecmp(own->column, filter->column) != 0)
            continue;
        bool listed = false;
        for (size_t i = 0; i < filter->n_values; i++)
            listed |= value_same_bytes(filter->values[i], own->values[0]);
        return own->negated ? filter->negated : listed != filter->negated;
    }
    return filter->negated;
}

bool twins_reads_inserts(const Binding *reader, const Binding *writer)
{
    bool reads = reader->direction & DIRECTION_IMPORT && writer->direction & DIRECTION_EXPORT;
    for (size_t i = 0; i < reader->n_where; i++)
        reads = reads && is_passed(&reader->where[i], writer);
    return reads;
}

static bool share_rows(const Binding *a, const Binding *b)
{
    return (!a->n_where && !b->n_where) || twins_reads_inserts(a, b) || twins_reads_inserts(b, a);
}

bool twins_check(const Entity *entity, const Table *const *tables, GError **error)
{
    for (const Binding *b = entity->bindings; b < entity->bindings + entity->n_bindings; b++) {
        for (const Binding *a = entity->bindings; a < b; a++) {
            if (!are_one(a, tables[a->index], b, tables[b->index]) || !share_rows(a, b))
                continue;
            place_error(error, b->system->place,
                        "\"%s\" and \"%s\" lead to the same table, \"%s\", which would be copied into itself",
                        a->system->name, b->system->name, b->table);
            error_detail(error, "Its rows would multiply, so nothing was written.");
            return error_hint(error, "Correct the `url` of one of them. If each has its own rows there, give each "
                                     "binding a `where` that leaves out the other's.");
        }
    }
    return true;
}
