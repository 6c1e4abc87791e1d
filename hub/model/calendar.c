#include "hub/model/calendar.h"

#include "hub/base/clock.h"

enum { MICRO_DIGITS = 6, MOMENT_TEXT = 48, DAYS_PER_ERA = 146097, DAYS_BEFORE_1970 = 719468 };

#define FIRST_US (INT64_C(-719162) * US_PER_DAY) /* 0001-01-01 */
#define END_US (INT64_C(2932897) * US_PER_DAY)   /* 10000-01-01 */

static const char NOT_A_DATE[] = "is not a date such as 2027-01-31";
static const char NOT_A_TIME[] = "is not a time such as 14:00:00";
static const char NOT_A_MOMENT[] = "is not a date and time such as 2027-01-31 14:00:00";
static const char OUT_OF_RANGE[] = "is outside the years 1 to 9999";

typedef struct {
    const char *next, *end;
} Reader;

static int64_t floor_to(int64_t number, int64_t unit)
{
    int64_t rest = number % unit;
    return number - rest - (rest < 0 ? unit : 0);
}

/* These two count in eras of 400 years, whose years start in March so that a leap day comes last. */
static int64_t days_of_date(int year, int month, int day)
{
    year -= month <= 2;
    int of_era = year % 400;
    int of_year = (153 * (month + (month > 2 ? -3 : 9)) + 2) / 5 + day - 1;
    return year / 400 * DAYS_PER_ERA + of_era * 365 + of_era / 4 - of_era / 100 + of_year - DAYS_BEFORE_1970;
}

static void date_of_days(int days, int *year, int *month, int *day)
{
    days += DAYS_BEFORE_1970;
    int of_era = days % DAYS_PER_ERA;
    int years = (of_era - of_era / 1460 + of_era / 36524 - of_era / (DAYS_PER_ERA - 1)) / 365;
    int of_year = of_era - (365 * years + years / 4 - years / 100);
    int from_march = (5 * of_year + 2) / 153;
    *day = of_year - (153 * from_march + 2) / 5 + 1;
    *month = from_march + (from_march < 10 ? 3 : -9);
    *year = years + days / DAYS_PER_ERA * 400 + (*month <= 2);
}

static bool take(Reader *reader, char wanted)
{
    bool found = reader->next < reader->end && *reader->next == wanted;
    reader->next += found;
    return found;
}

static bool at_digit(const Reader *reader)
{
    return reader->next < reader->end && (unsigned)(*reader->next - '0') <= 9;
}

static bool take_number(Reader *reader, int fewest, int most, int *out)
{
    int count = 0;
    for (*out = 0; count < most && at_digit(reader); count++)
        *out = *out * 10 + (*reader->next++ - '0');
    return count >= fewest;
}

static const char *take_date(Reader *reader, int64_t *wall_us)
{
    int year = 0;
    int month = 0;
    int day = 0;
    if (!take_number(reader, 4, 7, &year))
        return NOT_A_DATE;
    char separator = take(reader, '/') ? '/' : '-';
    if ((separator == '-' && !take(reader, '-')) || !take_number(reader, 1, 2, &month) || !take(reader, separator) ||
        !take_number(reader, 1, 2, &day))
        return NOT_A_DATE;
    if (year > 9999 || memcmp(reader->end - 2, "BC", 2) == 0)
        return OUT_OF_RANGE;
    if (year == 0 || month < 1 || month > 12 || day < 1 ||
        (day > 28 && day > g_date_get_days_in_month((GDateMonth)month, (GDateYear)year)))
        return "is not a day of the calendar";
    *wall_us = days_of_date(year, month, day) * US_PER_DAY;
    return NULL;
}

/* Digits past the microsecond round it, but never into the next second: 23:59:59.9999999 ends its own day. */
static int take_fraction(Reader *reader, int *digits)
{
    int micro = 0;
    int unit = US_PER_SECOND;
    for (*digits = 0; at_digit(reader); ++*digits) {
        int digit = *reader->next++ - '0';
        unit /= 10;
        micro += *digits == MICRO_DIGITS ? digit >= 5 : digit * unit;
    }
    return MIN(micro, (int)US_PER_SECOND - 1);
}

static bool take_time(Reader *reader, Moment *moment)
{
    int hour = 0;
    int minute = 0;
    int second = 0;
    int micro = 0;
    if (!take_number(reader, 1, 2, &hour) || !take(reader, ':') || !take_number(reader, 2, 2, &minute))
        return false;
    if (take(reader, ':')) {
        if (!take_number(reader, 2, 2, &second))
            return false;
        if (take(reader, '.') || take(reader, ','))
            micro = take_fraction(reader, &moment->fraction);
    }
    int64_t time_us = hour * US_PER_HOUR + minute * US_PER_MINUTE + second * US_PER_SECOND + micro;
    moment->wall_us += time_us;
    moment->has_time = true;
    return minute < 60 && second < 60 && time_us <= US_PER_DAY;
}

/* All that is left must be an offset, or nothing. */
static bool take_offset(Reader *reader, Moment *moment)
{
    if (reader->next == reader->end)
        return true;
    take(reader, ' ');
    Value rest = {reader->next, (size_t)(reader->end - reader->next)};
    moment->has_offset = true;
    bool negative = take(reader, '-');
    if (!negative && !take(reader, '+')) {
        moment->has_z = true;
        return value_is_word(rest, "z") || value_is_word(rest, "utc") || value_is_word(rest, "gmt");
    }
    for (int64_t unit = US_PER_HOUR; unit >= US_PER_SECOND; unit /= 60) {
        int number = 0;
        if (!take_number(reader, 2, 2, &number) || number >= (unit == US_PER_HOUR ? 24 : 60))
            return false;
        moment->offset_us += (negative ? -unit : unit) * number;
        if (reader->next == reader->end)
            return true;
        take(reader, ':');
    }
    return false;
}

__attribute__((flatten)) const char *moment_read(Value text, Moment *out)
{
    Reader reader = {text.data, text.data + text.size};
    *out = (Moment){0};
    const char *problem = take_date(&reader, &out->wall_us);
    if (problem)
        return problem == NOT_A_DATE ? NOT_A_MOMENT : problem;
    if (reader.next == reader.end)
        return NULL;
    out->has_t = take(&reader, 'T') || take(&reader, 't');
    if ((!out->has_t && !take(&reader, ' ')) || !take_time(&reader, out) || !take_offset(&reader, out))
        return NOT_A_MOMENT;
    return NULL;
}

static char *put_pair(char *next, char before, int number)
{
    if (before)
        *next++ = before;
    *next++ = (char)('0' + number / 10);
    *next++ = (char)('0' + number % 10);
    return next;
}

static char *put_time(char *next, int64_t time_us, int fraction)
{
    int seconds = (int)(time_us / US_PER_SECOND);
    int micro = (int)(time_us % US_PER_SECOND);
    next = put_pair(put_pair(put_pair(next, 0, seconds / 3600), ':', seconds / 60 % 60), ':', seconds % 60);
    if (!micro && !fraction)
        return next;
    char *fewest = next + 1 + MIN(fraction, MICRO_DIGITS);
    next = put_pair(put_pair(put_pair(next, '.', micro / 10000), 0, micro / 100 % 100), 0, micro % 100);
    while (next > fewest && next[-1] == '0')
        next--;
    return next;
}

static char *put_offset(char *next, const Moment *moment)
{
    if (moment->has_z) {
        *next = 'Z';
        return next + 1;
    }
    int seconds = (int)(llabs(moment->offset_us) / US_PER_SECOND);
    next = put_pair(put_pair(next, moment->offset_us < 0 ? '-' : '+', seconds / 3600), ':', seconds / 60 % 60);
    return seconds % 60 ? put_pair(next, ':', seconds % 60) : next;
}

static Value put_moment(char *text, const Moment *moment)
{
    int64_t wall_us = CLAMP(moment->wall_us, FIRST_US, END_US - 1);
    int64_t midnight_us = floor_to(wall_us, US_PER_DAY);
    int year = 0;
    int month = 0;
    int day = 0;
    date_of_days((int)(midnight_us / US_PER_DAY), &year, &month, &day);
    char *next = put_pair(put_pair(put_pair(put_pair(text, 0, year / 100), 0, year % 100), '-', month), '-', day);
    if (moment->has_time) {
        *next++ = moment->has_t ? 'T' : ' ';
        next = put_time(next, wall_us - midnight_us, moment->fraction);
    }
    if (moment->has_offset)
        next = put_offset(next, moment);
    return (Value){text, (size_t)(next - text)};
}

Value moment_spell(Arena *arena, const Moment *moment)
{
    char text[MOMENT_TEXT];
    return value_copy(arena, put_moment(text, moment));
}

static Value put_canonical(char *text, Type type, int64_t wall_us)
{
    if (type == TYPE_TIME)
        return (Value){text, (size_t)(put_time(text, wall_us, 0) - text)};
    return put_moment(
        text, &(Moment){.wall_us = wall_us, .has_time = type != TYPE_DATE, .has_offset = type == TYPE_TIMESTAMP});
}

static const char *read_time(Value text, int64_t *time_us)
{
    Reader reader = {text.data, text.data + text.size};
    Moment moment = {0};
    if (!take_time(&reader, &moment) || !take_offset(&reader, &moment))
        return NOT_A_TIME;
    *time_us = moment.wall_us;
    return moment.offset_us ? "has an offset, which a time cannot keep" : NULL;
}

static const char *read_as(Type type, Value text, GTimeZone *zone, int64_t *wall_us)
{
    if (type == TYPE_TIME)
        return read_time(text, wall_us);
    Moment moment;
    const char *problem = moment_read(text, &moment);
    if (problem)
        return problem == NOT_A_MOMENT && type == TYPE_DATE ? NOT_A_DATE : problem;
    *wall_us = moment.wall_us;
    if (type == TYPE_DATE && moment.wall_us % US_PER_DAY)
        return "has a time of day, which a date cannot keep";
    if (type == TYPE_TIMESTAMP && moment.has_offset)
        *wall_us -= moment.offset_us;
    else if (type == TYPE_TIMESTAMP && !zone_instant(zone, moment.wall_us, wall_us))
        return "is a local time that daylight saving skips";
    return calendar_holds(*wall_us) ? NULL : OUT_OF_RANGE;
}

const char *calendar_parse(Type type, Value text, GTimeZone *zone, Arena *arena, Value *out)
{
    if (type != TYPE_TIME && (value_is_word(text, "infinity") || value_is_word(text, "-infinity"))) {
        *out = value_of(text.data[0] == '-' ? "-infinity" : "infinity");
        return NULL;
    }
    int64_t wall_us = 0;
    const char *problem = read_as(type, text, zone, &wall_us);
    if (problem)
        return problem;
    char room[MOMENT_TEXT];
    Value canonical = put_canonical(room, type, wall_us);
    *out = value_same_bytes(canonical, text) ? text : value_copy(arena, canonical);
    return NULL;
}

Value calendar_round(Arena *arena, Type type, Value value, int digits)
{
    if (digits >= MICRO_DIGITS || !memchr(value.data, '.', value.size))
        return value;
    int64_t unit = US_PER_SECOND;
    for (int i = 0; i < digits; i++)
        unit /= 10;
    int64_t exact_us = 0;
    read_as(type, value, NULL, &exact_us);
    int64_t rounded_us = floor_to(exact_us + unit / 2, unit);
    if (rounded_us >= (type == TYPE_TIME ? US_PER_DAY : END_US))
        rounded_us -= unit;
    char room[MOMENT_TEXT];
    return value_copy(arena, put_canonical(room, type, rounded_us));
}

bool calendar_holds(int64_t wall_us)
{
    return wall_us >= FIRST_US && wall_us < END_US;
}

bool calendar_is_infinite(Value value)
{
    return value.size && value.data[value.size - 1] == 'y';
}

int64_t value_to_instant(Value value)
{
    if (calendar_is_infinite(value))
        return value.data[0] == '-' ? INT64_MIN : INT64_MAX;
    Moment moment;
    return !value.data || moment_read(value, &moment) ? 0 : moment.wall_us - moment.offset_us;
}

Value value_of_instant(Arena *arena, int64_t instant_us)
{
    if (instant_us == INT64_MIN || instant_us == INT64_MAX)
        return value_of(instant_us < 0 ? "-infinity" : "infinity");
    char room[MOMENT_TEXT];
    return value_copy(arena, put_canonical(room, TYPE_TIMESTAMP, instant_us));
}
