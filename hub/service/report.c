#include "hub/service/report.h"

#include "hub/base/clock.h"

static void put_flow(json_object *object, const Binding *binding, Direction direction)
{
    json_put_text(object, "entity", binding->entity->name);
    json_put_text(object, "system", binding->system->name);
    json_put_text(object, "direction", direction_name(direction));
}

static void put_flows(json_object *list, const GArray *flows)
{
    for (guint i = 0; flows && i < flows->len; i++) {
        const FlowReport *flow = &g_array_index(flows, FlowReport, i);
        json_object *object = json_put_object(list, NULL);
        put_flow(object, flow->binding, flow->direction);
        json_put_int(object, "read", flow->read);
        json_put_int(object, "created", flow->created);
        json_put_int(object, "updated", flow->updated);
        json_put_int(object, "deleted", flow->deleted);
        json_put_int(object, "rejected", flow->rejected);
    }
}

void report_put_failure(json_object *list, const System *system, const Entity *entity, const char *message)
{
    json_object *failure = json_put_object(list, NULL);
    json_put_text(failure, "system", system->name);
    json_put_text(failure, "entity", entity ? entity->name : NULL);
    json_put_text(failure, "message", message);
}

static void put_failures(json_object *list, const GArray *failures)
{
    for (guint i = 0; failures && i < failures->len; i++) {
        const Failure *failure = &g_array_index(failures, Failure, i);
        report_put_failure(list, failure->system, failure->entity, failure->message);
    }
}

json_object *report_json(const Report *report)
{
    json_object *document = json_object_new_object();
    json_put_bool(document, "ok", report->status == EXIT_CLEAN);
    json_put_int(document, "exit", report->status);
    json_put_text(document, "error", report->error ? report->error->message : NULL);
    json_put_time(document, "started", report->started_us);
    json_put_number(document, "seconds", (double)report->duration_us / US_PER_SECOND, 6);
    json_put_int(document, "imported", report->imported);
    json_put_int(document, "exported", report->exported);
    json_put_int(document, "rejects", report->rejects);
    json_put_int(document, "conflicts", report->conflicts);
    put_flows(json_put_list(document, "flows"), report->flows);
    put_failures(json_put_list(document, "failures"), report->failures);
    json_object *warnings = json_put_list(document, "warnings");
    for (guint i = 0; report->warnings && i < report->warnings->len; i++)
        json_put_text(warnings, NULL, report->warnings->pdata[i]);
    json_put_list(document, "paused");
    json_put_list(document, "causes");
    return document;
}

json_object *report_json_of_error(const GError *error)
{
    g_autoptr(GError) copy = g_error_copy(error);
    return report_json(&(Report){.started_us = clock_now_us(), .status = error_exit_status(error), .error = copy});
}

static void put_fields(json_object *fields, const Step *step)
{
    const Entity *entity = step->binding->entity;
    for (size_t i = 0; i < entity->n_fields; i++) {
        Value before = step->before ? step->before[i] : VALUE_SKIP, after = step->after ? step->after[i] : VALUE_SKIP;
        if (value_is_skip(before) && value_is_skip(after))
            continue;
        json_object *change = json_put_object(fields, entity->fields[i].name);
        if (!value_is_skip(before))
            json_put_value(change, "old", entity->fields[i].type, before);
        if (!value_is_skip(after))
            json_put_value(change, "new", entity->fields[i].type, after);
    }
}

json_object *report_json_of_step(const Step *step)
{
    static const char *const actions[] = {[STEP_LINK] = "link",
                                          [STEP_INSERT] = "insert",
                                          [STEP_UPDATE] = "update",
                                          [STEP_DELETE] = "delete",
                                          [STEP_REJECT] = "reject"};
    json_object *object = json_object_new_object();
    json_put_text(object, "action", actions[step->kind]);
    put_flow(object, step->binding, step->direction);
    json_put_value(object, "key", TYPE_TEXT, step->key);
    json_put_hub_id(object, "hub_id", step->hub_id);
    put_fields(json_put_object(object, "fields"), step);
    if (step->kind == STEP_REJECT) {
        json_put_text(object, "reason", reason_name(step->fault.reason));
        json_put_text(object, "field", step->fault.field ? step->fault.field->name : NULL);
        json_put_text(object, "message", step->fault.message);
    }
    return object;
}
