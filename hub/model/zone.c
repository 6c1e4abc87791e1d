/* Between instants and the readings of a zone's clocks. */
#include "hub/base/clock.h"
#include "hub/model/calendar.h"

static int64_t offset_at(GTimeZone *zone, int64_t instant_us)
{
    if (!zone)
        return 0;
    int64_t seconds = instant_us / US_PER_SECOND - (instant_us % US_PER_SECOND < 0);
    return g_time_zone_get_offset(zone, g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, seconds)) *
           US_PER_SECOND;
}

int64_t zone_wall(GTimeZone *zone, int64_t instant_us)
{
    return instant_us + offset_at(zone, instant_us);
}

/* A reading has the offset of the day before or that of the day after: no zone changes twice within two days. */
bool zone_instant(GTimeZone *zone, int64_t wall_us, int64_t *instant_us)
{
    *instant_us = wall_us - offset_at(zone, wall_us - US_PER_DAY);
    if (zone_wall(zone, *instant_us) == wall_us)
        return true;
    int64_t after_us = wall_us - offset_at(zone, wall_us + US_PER_DAY);
    if (zone_wall(zone, after_us) != wall_us)
        return false;
    *instant_us = after_us;
    return true;
}

int64_t zone_instant_before(GTimeZone *zone, int64_t wall_us, int64_t limit_us)
{
    int64_t instant_us = wall_us - offset_at(zone, wall_us + US_PER_DAY);
    if (instant_us > limit_us || zone_wall(zone, instant_us) != wall_us)
        zone_instant(zone, wall_us, &instant_us);
    return instant_us;
}

int64_t zone_earliest_wall(GTimeZone *zone, int64_t instant_us)
{
    int64_t offset_us = offset_at(zone, instant_us);
    int64_t back_us = offset_us - offset_at(zone, instant_us + US_PER_DAY);
    if (back_us > 0)
        offset_us = offset_at(zone, instant_us + back_us);
    return instant_us + offset_us;
}
