#include "hub/service/stop.h"

#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "hub/base/clock.h"

enum { GRACE_S = 5 };

static atomic_bool requested;
static int wake_fd = -1; /* Never read, so that it wakes every waiter. */

static void stop_request(void)
{
    requested = true;
    eventfd_write(wake_fd, 1);
}

static void on_signal(int number)
{
    if (number == SIGALRM)
        _exit(0);
    if (!requested)
        alarm(GRACE_S);
    stop_request();
}

void stop_on_signals(void)
{
    wake_fd = eventfd(0, EFD_CLOEXEC);
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGALRM, &action, NULL);
}

bool stop_is_requested(void)
{
    return requested;
}

bool stop_wait(int64_t until_us)
{
    for (int64_t left_us; !requested && (left_us = MIN(until_us - g_get_monotonic_time(), US_PER_DAY)) > 0;)
        ppoll(&(struct pollfd){.fd = wake_fd, .events = POLLIN}, 1,
              &(struct timespec){left_us / US_PER_SECOND, left_us % US_PER_SECOND * 1000}, NULL);
    return requested;
}

bool stop_poll(void *unused G_GNUC_UNUSED)
{
    return stop_is_requested();
}
