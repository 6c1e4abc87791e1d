#include "hub/service/watch.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "hub/alert/alert.h"
#include "hub/base/clock.h"
#include "hub/mapping/load.h"
#include "hub/service/rejects.h"
#include "hub/service/status.h"

/* Locked, so that a cycle and a watchdog never send the same message. -1 if there is none. */
static int open_memory_file(const char *mapping_path, bool create)
{
    g_autofree char *path = g_canonicalize_filename(mapping_path, NULL);
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autofree char *beside = g_strdup_printf("%s/.%s.alerts", folder, name);
    int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | (create ? O_CREAT : 0);
    int file = open(beside, flags, 0600);
    if (file < 0) {
        g_autofree char *state = g_build_filename(g_get_user_state_dir(), "navette", NULL);
        g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, path, -1);
        g_autofree char *elsewhere = g_strdup_printf("%s/%.16s.alerts", state, hash);
        if (create)
            g_mkdir_with_parents(state, 0700);
        file = open(elsewhere, flags, 0600);
    }
    if (file >= 0)
        flock(file, LOCK_EX);
    return file;
}

static json_object *recall(int file, Store *reader)
{
    g_autoptr(Arena) arena = arena_new();
    Value note = VALUE_NULL;
    if (reader)
        store_note_get(reader, 0, "alerts", arena, &note, NULL);
    g_autoptr(json_object) in_hub = note.data ? json_tokener_parse(note.data) : NULL;
    g_autoptr(json_object) in_file = file >= 0 ? json_object_from_fd(file) : NULL;
    json_object *later = json_get_int(in_hub, "saved") > json_get_int(in_file, "saved") ? in_hub : in_file;
    return json_object_is_type(later, json_type_object) ? json_object_get(later) : json_object_new_object();
}

static bool save_in_hub(const Mapping *mapping, const char *text)
{
    g_autoptr(Store) store = store_open(mapping, STORE_WRITE, NULL);
    return store && store_note_put(store, 0, "alerts", value_of(text), NULL) && store_commit(store, true, NULL);
}

/* Either copy is enough. */
static bool remember(const Mapping *mapping, const Situation *situation, int file, json_object *memory)
{
    json_put_int(memory, "saved", MAX(situation->now_us, json_get_int(memory, "saved") + 1));
    const char *text = json_write(memory);
    ssize_t size = (ssize_t)strlen(text);
    bool in_file = file >= 0 && pwrite(file, text, (size_t)size, 0) == size && ftruncate(file, size) == 0;
    bool in_hub = json_get(situation->status, "last_cycle") && save_in_hub(mapping, text);
    return in_file || in_hub;
}

void watch_alert(const Mapping *mapping, Store *reader, const char *stop, GPtrArray *failures)
{
    if (!alert_has_channel(&mapping->alerts))
        return;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_object) status = reader ? status_read(reader, &error) : NULL;
    Situation situation = {clock_now_us(), mapping->path, !stop && error ? error->message : stop, status, NULL};
    bool is_trouble = alert_is_trouble(&situation);
    g_autoptr(json_object) causes =
        is_trouble && status ? rejects_causes(reader, &(RejectFilter){0}, REJECTS_USUAL_EXAMPLES, NULL) : NULL;
    situation.causes = causes;

    int file = open_memory_file(mapping->path, is_trouble);
    g_autoptr(json_object) memory = recall(file, status ? reader : NULL);
    if (reader)
        store_rollback(reader); /* No snapshot is held while a mail server takes its time. */
    if (alert_tell(&mapping->alerts, &situation, memory, failures) && !remember(mapping, &situation, file, memory))
        g_ptr_array_add(failures,
                        g_strdup("could not note that the alert was sent, so it will be sent again\n"
                                 "  hint: Let this user write in the mapping's folder or in $XDG_STATE_HOME."));
    if (file >= 0)
        close(file);
}

void watch_alert_unloadable(const char *mapping_path, const char *stop, GPtrArray *failures)
{
    g_autoptr(Mapping) remains = mapping_load_alerts(mapping_path);
    if (remains)
        watch_alert(remains, NULL, stop, failures);
}
