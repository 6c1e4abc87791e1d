#include "hub/alert/message.h"

#include "hub/base/secret.h"
#include "hub/base/wording.h"

enum { MOST_CAUSES = 8 };

void message_free(Message *message)
{
    g_free(message->headline);
    g_free(message->subject);
    g_string_free(message->body, TRUE);
    g_free(message);
}

static Message *message_new(const char *headline)
{
    Message *message = g_new0(Message, 1);
    message->headline = wording_line(headline);
    message->subject = g_strdup_printf("Navette: %s (%s)", message->headline, g_get_host_name());
    message->body = g_string_new(NULL);
    return message;
}

G_GNUC_PRINTF(2, 3) static void add_line(Message *message, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *masked = secret_mask(text);
    g_autofree char *safe = wording_lines(masked);
    g_string_append_printf(message->body, "%s\n", safe);
}

static void end_paragraph(Message *message)
{
    g_string_append_c(message->body, '\n');
}

static char *headline_of(const Situation *situation)
{
    if (situation->stop)
        return g_strdup("synchronisation has stopped");
    g_autoptr(GString) failing = g_string_new(NULL);
    json_object_object_foreach(json_get(situation->status, "systems"), name, system)
    {
        if (json_get(system, "error"))
            g_string_append_printf(failing, "%s%s", failing->len ? ", " : "", name);
    }
    if (failing->len)
        return g_strdup_printf("%s failed", failing->str);
    int64_t rejects = json_get_int(situation->status, "rejects");
    g_autofree char *count = wording_count(rejects, "reject");
    g_autofree char *drift = wording_span((int64_t)(json_get_number(situation->status, "drift_seconds") * 1e6));
    return g_strdup_printf("no clean cycle for %s%s%s", drift, rejects ? ", " : "", rejects ? count : "");
}

static void add_moment(Message *message, const Situation *situation, const char *label, const char *member)
{
    int64_t at_us = json_get_time(situation->status, member);
    g_autofree char *time = wording_time(at_us);
    g_autofree char *age = wording_span(situation->now_us - at_us);
    if (at_us)
        add_line(message, "%s: %s (%s ago)", label, time, age);
    else
        add_line(message, "%s: none yet", label);
}

/* Returns whether any system explains the trouble. */
static bool add_systems(Message *message, json_object *systems)
{
    size_t before = message->body->len;
    json_object_object_foreach(systems, name, system)
    {
        g_autofree char *since = wording_time(json_get_time(system, "since"));
        if (json_get(system, "error")) {
            add_line(message, "%s has been failing since %s:\n%s", name, since, json_get_text(system, "error"));
            end_paragraph(message);
        } else if (json_get_bool(system, "paused")) {
            add_line(message, "%s is paused. Remove `paused` from the mapping to resume.", name);
            end_paragraph(message);
        }
    }
    return message->body->len > before;
}

static void add_causes(Message *message, json_object *causes)
{
    for (size_t i = 0; i < MIN(json_count(causes), MOST_CAUSES); i++) {
        json_object *cause = json_at(causes, i);
        g_autofree char *since = wording_time(json_get_time(cause, "since"));
        add_line(message, "%s, since %s:", json_get_text(cause, "title"), since);
        json_object *examples = json_get(cause, "examples");
        for (size_t j = 0; j < json_count(examples); j++) {
            g_autofree char *why = wording_line(json_get_text(json_at(examples, j), "message"));
            g_autofree char *row = wording_line(json_get_text(json_at(examples, j), "row"));
            add_line(message, "- %s: %s", row, why);
        }
        add_line(message, "What to do: %s", json_get_text(cause, "remedy"));
        end_paragraph(message);
    }
    if (json_count(causes) > MOST_CAUSES) {
        add_line(message, "And %zu more: see `navette rejects`.", json_count(causes) - MOST_CAUSES);
        end_paragraph(message);
    }
}

static void add_footer(Message *message, const Situation *situation)
{
    g_autofree char *path = g_canonicalize_filename(situation->mapping_path, NULL);
    g_autofree char *quoted = g_shell_quote(path);
    add_line(message, "For more, on %s:\nnavette -c %s status", g_get_host_name(), quoted);
}

Message *message_of_trouble(const Situation *situation)
{
    g_autofree char *headline = headline_of(situation);
    Message *message = message_new(headline);
    if (situation->stop) {
        add_line(message, "Nothing is being synchronised:\n%s", situation->stop);
        end_paragraph(message);
    }
    if (situation->status) {
        add_moment(message, situation, "Last clean cycle", "last_ok");
        add_moment(message, situation, "Last cycle", "last_cycle");
        end_paragraph(message);
        bool explained = add_systems(message, json_get(situation->status, "systems"));
        add_causes(message, situation->causes);
        if (!explained && !situation->stop && !json_count(situation->causes)) {
            add_line(message, "No system has failed and no row is rejected, so cycles are not running, or not ending. "
                              "Check the cron job or the service that runs `navette sync`.");
            end_paragraph(message);
        }
    }
    add_footer(message, situation);
    return message;
}

Message *message_of_recovery(const Situation *situation, int64_t opened_us, const char *trouble)
{
    Message *message = message_new("all has recovered");
    message->recovered = true;
    g_autofree char *opened = wording_time(opened_us);
    add_line(message, "Every system is in step again, and no row is rejected.");
    end_paragraph(message);
    add_moment(message, situation, "Last clean cycle", "last_ok");
    add_line(message, "The trouble, noticed at %s: %s.", opened, trouble ? trouble : "unknown");
    end_paragraph(message);
    add_footer(message, situation);
    return message;
}

Message *message_of_test(const Situation *situation)
{
    Message *message = message_new("this is a test");
    message->is_test = true;
    add_line(message, "Someone ran `navette status --test-alert`. Real alerts will come the same way.");
    end_paragraph(message);
    add_footer(message, situation);
    return message;
}
