#include "hub/base/arena.h"

enum { FIRST_BLOCK = 4096, LARGEST_BLOCK = 65536, ALIGNMENT = 8 };

typedef struct {
    char *next;
    size_t room, block_size;
} Lane;

/* Text and structs lie apart, so that a pass over either reads memory in even steps, which the processor foresees. */
struct Arena {
    GPtrArray *blocks;
    Lane text, structs;
    size_t size;
};

Arena *arena_new(void)
{
    Arena *arena = g_new0(Arena, 1);
    arena->blocks = g_ptr_array_new_with_free_func(g_free);
    arena->text.block_size = arena->structs.block_size = FIRST_BLOCK;
    return arena;
}

void arena_free(Arena *arena)
{
    if (!arena)
        return;
    g_ptr_array_unref(arena->blocks);
    g_free(arena);
}

void arena_clear(Arena *arena)
{
    g_ptr_array_set_size(arena->blocks, 0);
    arena->text.room = arena->structs.room = arena->size = 0;
}

size_t arena_size(const Arena *arena)
{
    return arena->size;
}

void arena_adopt(Arena *arena, Arena *other)
{
    while (other->blocks->len)
        arena_own(arena, g_ptr_array_steal_index_fast(other->blocks, 0));
    arena->size += other->size;
    arena_clear(other);
}

void arena_own(Arena *arena, void *memory)
{
    g_ptr_array_add(arena->blocks, memory);
}

static char *add_block(Arena *arena, size_t size)
{
    char *block = g_malloc(size);
    g_ptr_array_add(arena->blocks, block);
    return block;
}

static char *take(Arena *arena, Lane *lane, size_t size)
{
    arena->size += size;
    if (size >= lane->room) {
        if (size > lane->block_size / 4)
            return add_block(arena, size);
        lane->next = add_block(arena, lane->block_size);
        lane->room = lane->block_size;
        lane->block_size = MIN(lane->block_size * 2, LARGEST_BLOCK);
    }
    lane->next += size;
    lane->room -= size;
    return lane->next - size;
}

void *arena_alloc(Arena *arena, size_t size)
{
    return memset(take(arena, &arena->structs, size + -size % ALIGNMENT), 0, size);
}

char *arena_text(Arena *arena, size_t size)
{
    char *text = take(arena, &arena->text, size + 1);
    text[size] = '\0';
    return text;
}

char *arena_copy(Arena *arena, const char *bytes, size_t size)
{
    return memcpy(arena_text(arena, size), bytes, size);
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return arena_copy(arena, text, strlen(text));
}
