/* Why each thread's last call failed. */
#pragma once
#include <stdarg.h>
#include <stdio.h>

#include "per_thread.h"
#include "program.h"

typedef struct {
    Held held;
    size_t length;
    char text[4096];
} Message;

static void empty_message(void *block) {
    Message *message = block;
    message->text[message->length = 0] = 0;
}

static PerThread messages = {sizeof(Message), empty_message};

static void forget_failure(void) {
    Message *message = pthread_getspecific(messages.key);
    if (message) empty_message(message);
}

/* Adds to this thread's message. */
__attribute__((cold, format(printf, 1, 2))) static int32_t fail(const char *format, ...) {
    Message *message = own_block(&messages);
    if (!message) return COMP_FAILED;
    va_list values;
    va_start(values, format);
    const int added = vsnprintf(message->text + message->length, sizeof message->text - message->length, format, values);
    va_end(values);
    message->length = lesser(message->length + greater(added, 0), sizeof message->text - 1);
    return COMP_FAILED;
}

/* Adds a type, such as float32[?, 3]. */
static int32_t tell_type(const char *dtype, int rank, const int64_t *shape, int has_wildcards) {
    fail("%s[", dtype);
    for (int i = 0; i < rank; i++) fail(has_wildcards && shape[i] == DYNAMIC ? "%s?" : "%s%lld", i ? ", " : "", (long long)shape[i]);
    return fail("]");
}

static int32_t lack_memory(const char *where, int64_t size) { return fail("%sout of memory: cannot allocate %lld bytes", where, (long long)size); }
