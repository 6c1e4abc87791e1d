#include "hub/service/when.h"

#include "hub/base/clock.h"
#include "hub/base/duration.h"
#include "hub/model/calendar.h"

#define FORMS "Write 2027-01-31, \"2027-01-31 14:00\", 2027-01-31T14:00:00+01:00, or a time back from now such as 2h."

static char *group_or(const GMatchInfo *match, int number, const char *otherwise)
{
    g_autofree char *group = g_match_info_fetch(match, number);
    return g_ascii_strup(group && *group ? group : otherwise, -1);
}

static bool parse_date(const char *text, GTimeZone *zone, int64_t *instant_us, GError **error)
{
    g_autoptr(GRegex) form = g_regex_new("^(\\d{4}-\\d\\d-\\d\\d)(?:(?:T| +)(\\d\\d:\\d\\d)(:\\d\\d(?:\\.\\d+)?)? *"
                                         "(Z|[-+]\\d\\d(?::?\\d\\d)?)?)?$",
                                         G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, text, 0, &match)) {
        bool is_ambiguous = g_regex_match_simple("^\\d\\d?[-/.]\\d\\d?[-/.]\\d+", text, G_REGEX_RAW, 0);
        error_set(error, ERROR_USAGE, "\"%s\" %s", text,
                  is_ambiguous ? "does not say which is the day and which the month" : "is not a date or a duration");
        return error_hint(error, FORMS);
    }
    g_autofree char *day = group_or(match, 1, ""), *minute = group_or(match, 2, "00:00");
    g_autofree char *second = group_or(match, 3, ":00"), *offset = group_or(match, 4, "");
    g_autofree char *whole = g_strconcat(day, "T", minute, second, *offset ? offset : "Z", NULL);
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(whole, NULL);
    if (!time)
        return error_set(error, ERROR_USAGE, "there is no such date or time as \"%s\"", text);

    *instant_us = g_date_time_to_unix(time) * US_PER_SECOND + g_date_time_get_microsecond(time);
    if (*offset)
        return true;
    int64_t wall_us = *instant_us;
    bool came = zone_instant(zone, wall_us, instant_us);
    if (g_str_equal(text, day) || (came && zone_instant_before(zone, wall_us, INT64_MAX) == *instant_us))
        return true;
    error_set(error, ERROR_USAGE, "\"%s\" %s here, as the clocks changed", text, came ? "came twice" : "never came");
    return error_hint(error, "Add the offset from UTC, as in 2027-01-31T14:00:00+01:00.");
}

bool when_parse(const char *text, GTimeZone *zone, int64_t now_us, int64_t *instant_us, GError **error)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    int64_t ago_ms = 0;
    if (duration_parse(trimmed, &ago_ms))
        *instant_us = now_us - ago_ms * US_PER_MS;
    else if (!parse_date(trimmed, zone, instant_us, error))
        return false;
    return *instant_us <= now_us || error_set(error, ERROR_USAGE, "\"%s\" is in the future", trimmed);
}
