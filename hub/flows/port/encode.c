/* From writes in the hub's terms to raw rows. */
#include "hub/flows/port/writer.h"

static void encode(Writer *writer, Job *job, const Field *field, const Codec *codec, Value value, Value *out)
{
    const char *problem = transcode_write(codec, value, writer->scratch, out);
    Reason reason = codec->type == TYPE_CODE ? REASON_UNKNOWN_CODE : REASON_BAD_VALUE;
    if (problem)
        job_fail(writer, job, writer_fault(writer, reason, field, codec, value, problem));
}

static Value *place_of(const Writer *writer, Job *job, const Field *field)
{
    const Port *port = writer->port;
    const Mapped *mapped = &port->fields[field->index];
    if (mapped->sheet == &port->main)
        return &job->raw[mapped->tap.at];
    size_t side = (size_t)(port->binding->sources[field->index].join - port->binding->joins);
    if (!job->sides)
        job->sides = arena_array(writer->scratch, Value *, port->binding->n_joins);
    if (!job->sides[side])
        job->sides[side] = sheet_blank_row(mapped->sheet, writer->scratch);
    return &job->sides[side][mapped->tap.at];
}

static Value given(const Job *job, const Field *field)
{
    const Write *write = job->write;
    return write->values && write->operation != OPERATION_DELETE && job_is_going(job) ? write->values[field->index]
                                                                                      : VALUE_SKIP;
}

static void encode_fields(Writer *writer, Job *job)
{
    const Port *port = writer->port;
    for (size_t i = 0, count = port_field_count(port); i < count; i++) {
        const Field *field = &port->binding->entity->fields[i];
        const Mapped *mapped = &port->fields[i];
        Value value = given(job, field);
        if (mapped->writes && !value_is_skip(value) && !(mapped->lookup && value.data))
            encode(writer, job, field, &mapped->tap.codec, value, place_of(writer, job, field));
    }
    for (size_t i = 0;
         job->write->computed && job->write->operation != OPERATION_DELETE && i < port->binding->n_computed; i++) {
        const Tap *tap = &port->computed[i];
        Value value = job->write->computed[i];
        if (value_is_skip(value))
            continue;
        bool needs_text = !tap->codec.column->nullable && tap->codec.column->type == TYPE_TEXT;
        encode(writer, job, NULL, &tap->codec, !value.data && needs_text ? value_of("") : value, &job->raw[tap->at]);
    }
}

static void point_at(Writer *writer, Job *job, const Field *field, Value key, size_t matches)
{
    const Mapped *mapped = &writer->port->fields[field->index];
    if (matches == 1) {
        encode(writer, job, field, &mapped->tap.codec, key, place_of(writer, job, field));
        return;
    }
    const char *message = arena_printf(
        writer->arena, "%s of \"%s\" %s %s in column \"%s\"", matches ? "several rows" : "no row",
        mapped->lookup->table->name, matches ? "have" : "has",
        value_quote(writer->scratch, field->type, given(job, field)), mapped->looked_up.codec.column->name);
    job_fail(writer, job, (Fault){REASON_UNKNOWN_CODE, field, message});
}

static bool encode_lookup(Writer *writer, const Field *field, GError **error)
{
    const Mapped *mapped = &writer->port->fields[field->index];
    const Column *column = mapped->looked_up.codec.column;
    Arena *arena = writer->scratch;
    g_autoptr(GHashTable) index = key_index_new();
    Value *values = arena_array(arena, Value, writer->count); /* By job, and comparable. */
    Value *wanted = arena_array(arena, Value, writer->count);
    Search search = {.by = &column, .n_by = 1, .values = wanted, .width = 1};
    for (size_t i = 0; i < writer->count; i++) {
        Value value = given(&writer->jobs[i], field);
        if (!value.data || transcode_write(&mapped->looked_up.codec, value, arena, &wanted[search.count]))
            continue;
        values[i] = constant_comparable(column, wanted[search.count], arena);
        if (key_index_get(index, values[i]) == NOWHERE) {
            key_index_put(index, &values[i], i);
            search.count++;
        }
    }
    g_autoptr(GPtrArray) found = sheet_search(mapped->lookup, &search, arena, error);
    if (!found)
        return false;
    Value *keys = arena_array(arena, Value, writer->count);
    size_t *matches = arena_array(arena, size_t, writer->count);
    for (guint i = 0; i < found->len; i++) {
        const Value *raw = found->pdata[i];
        size_t first = key_index_get(index, constant_comparable(column, raw[0], arena));
        Value key = key_from_raw(mapped->lookup->columns[0], raw[1], arena);
        if (first != NOWHERE && !value_same_bytes(keys[first], key)) {
            keys[first] = key;
            matches[first]++;
        }
    }
    for (size_t i = 0; i < writer->count; i++) {
        size_t first = values[i].data ? key_index_get(index, values[i]) : i;
        if (given(&writer->jobs[i], field).data)
            point_at(writer, &writer->jobs[i], field, keys[first], matches[first]);
    }
    return true;
}

void writer_complete(const Writer *writer, const Sheet *sheet, Value *raw)
{
    const Port *port = writer->port;
    for (size_t i = 0; i < sheet->n_conditions; i++) {
        const Condition *condition = &sheet->conditions[i];
        if (!raw[condition->at].data && !value_is_skip(condition->written))
            raw[condition->at] = condition->written;
    }
    for (size_t i = 0, count = port_field_count(port); i < count; i++) {
        const Tap *tap = &port->fields[i].tap;
        if (tap->codec.written_none.data && port->fields[i].sheet == sheet && value_is_skip(raw[tap->at]) &&
            !tap->codec.column->has_default && !tap->codec.column->generated)
            raw[tap->at] = tap->codec.written_none;
    }
}

void writer_fill_own_key(Writer *writer, Job *job, Value key, Value *raw)
{
    const Port *port = writer->port;
    for (size_t i = 0; i < port->binding->n_on_insert; i++) {
        const Tap *tap = &port->fillers[i].tap;
        if (port->fillers[i].generate == GENERATE_KEY)
            encode(writer, job, NULL, &tap->codec, key, &raw[tap->at]);
    }
}

Value port_foresee_key(const Port *port, const Value *values, Arena *arena)
{
    Value *raw = arena_array(arena, Value, port->main.n_key);
    for (size_t at = 0; at < port->main.n_key; at++)
        raw[at] = sheet_fixed_value(&port->main, at);
    for (size_t i = 0; i < port->natural_key.count; i++) {
        const Field *field = port->natural_key.fields[i];
        const Mapped *mapped = &port->fields[field->index];
        if (field->type == TYPE_REF || mapped->lookup || !values[field->index].data ||
            transcode_write(&mapped->tap.codec, values[field->index], arena, &raw[mapped->tap.at]))
            return VALUE_NULL;
    }
    return port_key(port, raw, arena);
}

/* The key is known already if we supply it. Otherwise the column is given a stand-in until the row has one. */
static void foresee_own_key(Writer *writer, Job *job, const Tap *tap)
{
    Value key = port_key(writer->port, job->raw, writer->scratch);
    const Column *column = tap->codec.column;
    job->lacks_own_key = !key.data;
    if (key.data)
        writer_fill_own_key(writer, job, key, job->raw);
    else if (!column->nullable)
        job->raw[tap->at] = temporary_value(column, VALUE_NULL, (size_t)(job - writer->jobs), writer->scratch);
}

static void fill(Writer *writer, Job *job, const Filler *filler, Value now)
{
    Value *out = &job->raw[filler->tap.at];
    if (out->data)
        return;
    if (filler->generate == GENERATE_CONSTANT) {
        *out = filler->constant;
    } else if (filler->generate == GENERATE_NOW) {
        *out = now;
    } else if (filler->generate == GENERATE_UUID) {
        g_autofree char *uuid = g_uuid_string_random();
        encode(writer, job, NULL, &filler->tap.codec, value_copy(writer->scratch, value_of(uuid)), out);
    }
}

static void complete_insert(Writer *writer, Job *job, const Value *nows)
{
    const Port *port = writer->port;
    for (size_t i = 0; i < port->binding->n_on_insert; i++)
        fill(writer, job, &port->fillers[i], nows[i]);
    writer_complete(writer, &port->main, job->raw);
    if (port->mark.tap.at != NOWHERE && value_is_skip(job->raw[port->mark.tap.at]) &&
        (port->mark.alive.data || port->main.columns[port->mark.tap.at]->nullable))
        job->raw[port->mark.tap.at] = port->mark.alive;
    for (size_t i = 0; i < port->binding->n_on_insert; i++) {
        if (port->fillers[i].generate == GENERATE_KEY)
            foresee_own_key(writer, job, &port->fillers[i].tap);
    }
}

static Value stamp_of(const Writer *writer, const Sheet *sheet)
{
    const Codec *codec = &sheet->changed.codec;
    if (sheet->changed.at == NOWHERE || codec->column->generated || codec->column->type == TYPE_BYTES)
        return VALUE_SKIP;
    return stamp_write(&codec->time, writer->now_us, writer->scratch);
}

void writer_stamp(const Writer *writer, const Sheet *sheet, Value *raw)
{
    if (sheet->changed.at != NOWHERE && value_is_skip(raw[sheet->changed.at]))
        raw[sheet->changed.at] = stamp_of(writer, sheet);
}

static Value mark_of_delete(const Writer *writer)
{
    const Port *port = writer->port;
    return port->binding->deleted.stamped ? stamp_write(&port->mark.tap.codec.time, writer->now_us, writer->scratch)
                                          : port->mark.deleted;
}

static void start_job(Writer *writer, Job *job, Value stamp)
{
    const Port *port = writer->port;
    const Write *write = job->write;
    bool soft = write->operation == OPERATION_DELETE && port->mark.tap.at != NOWHERE;
    job->operation = soft ? OPERATION_UPDATE : write->operation;
    job->raw = sheet_blank_row(&port->main, writer->scratch);
    if (write->operation != OPERATION_INSERT) {
        job->key = arena_array(writer->scratch, Value, port->main.n_key);
        if (!port_raw_key(port, write->key, job->key, writer->scratch) && !port->connector->type->stream)
            job_fail(writer, job,
                     (Fault){REASON_BAD_VALUE, NULL, "the hub's key for this row does not fit the columns of `key`"});
    }
    if (!value_is_skip(stamp))
        job->raw[port->main.changed.at] = stamp;
    if (soft || (write->revive && port->mark.tap.at != NOWHERE))
        job->raw[port->mark.tap.at] = soft ? mark_of_delete(writer) : port->mark.alive;
}

bool writer_encode(Writer *writer, GError **error)
{
    Port *port = writer->port;
    const Binding *binding = port->binding;
    bool ok = sheet_sample_to_write(&port->main, binding->changed_place, error);
    for (size_t i = 0; ok && i < binding->n_joins; i++)
        ok = sheet_sample_to_write(&port->sides[i].sheet, binding->joins[i].place, error);
    if (!ok)
        return false;
    Value stamp = stamp_of(writer, &port->main);
    for (size_t i = 0; i < writer->count; i++) {
        start_job(writer, &writer->jobs[i], stamp);
        encode_fields(writer, &writer->jobs[i]);
    }
    for (size_t i = 0; i < port_field_count(port); i++) {
        if (port->fields[i].lookup && port->fields[i].writes &&
            !encode_lookup(writer, &binding->entity->fields[i], error))
            return false;
    }
    Value *nows = arena_array(writer->scratch, Value, binding->n_on_insert);
    for (size_t i = 0; i < binding->n_on_insert; i++) {
        if (port->fillers[i].generate == GENERATE_NOW)
            nows[i] = stamp_write(&port->fillers[i].tap.codec.time, writer->now_us, writer->scratch);
    }
    for (size_t i = 0; i < writer->count; i++) {
        Job *job = &writer->jobs[i];
        if (job->operation == OPERATION_INSERT && job_is_going(job))
            complete_insert(writer, job, nows);
        job->barred = !job_is_going(job);
    }
    return true;
}
