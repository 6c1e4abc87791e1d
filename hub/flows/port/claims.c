/* A column has one use. The mapping's reader compares names as typed, but a table may take NAME for name. */
#include "hub/flows/port/private.h"

static bool refuse(const Sheet *sheet, size_t at, Place place, const char *other_use, GError **error)
{
    return sheet_error(error, place, "the column \"%s\" is used twice: it is also %s", sheet->columns[at]->name,
                       other_use);
}

/* The first use of that column by a field, or among the first `n_computed` templates; or NULL. */
static const char *earlier_use(const Port *port, size_t at, size_t n_computed)
{
    const Field *field = port_field_at(port, &port->main, at);
    if (field)
        return arena_printf(port->arena, "field \"%s\"", field->name);
    for (size_t i = 0; i < n_computed; i++)
        if (port->computed[i].at == at)
            return "in `computed`";
    return NULL;
}

static bool check_fields(const Port *port, GError **error)
{
    for (size_t i = 0; i < port_field_count(port); i++) {
        const Mapped *mapped = &port->fields[i];
        const Field *first = mapped->sheet ? port_field_at(port, mapped->sheet, mapped->tap.at) : NULL;
        if (first && first->index != i)
            return refuse(mapped->sheet, mapped->tap.at, port->binding->sources[i].place,
                          arena_printf(port->arena, "field \"%s\"", first->name), error);
    }
    return true;
}

bool port_check_claims(const Port *port, GError **error)
{
    const Binding *binding = port->binding;
    const Sheet *sheet = &port->main;
    if (port->mark.tap.at != NOWHERE && port->mark.tap.at == sheet->changed.at)
        return refuse(sheet, sheet->changed.at, binding->deleted.place, "`changed`", error);
    for (size_t i = 0; i < binding->n_computed; i++) {
        size_t at = port->computed[i].at;
        const char *use = at == sheet->changed.at ? "`changed`" : earlier_use(port, at, i);
        if (use)
            return refuse(sheet, at, binding->computed[i].place, use, error);
    }
    for (size_t i = 0; i < binding->n_on_insert; i++) {
        const char *use = earlier_use(port, port->fillers[i].tap.at, binding->n_computed);
        if (use)
            return refuse(sheet, port->fillers[i].tap.at, binding->on_insert[i].place, use, error);
    }
    return check_fields(port, error);
}
