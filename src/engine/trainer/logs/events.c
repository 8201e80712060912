#include "engine/trainer/logs/events.h"

#include <stdint.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* A field's key is its number and its wire type. */
enum { VARINT = 0, FIXED64 = 1, COUNTED = 2, FIXED32 = 5 };
enum {
    EVENT_WALL_TIME = 1 << 3 | FIXED64,
    EVENT_STEP = 2 << 3 | VARINT,
    EVENT_FILE_VERSION = 3 << 3 | COUNTED,
    EVENT_SUMMARY = 5 << 3 | COUNTED,
    EVENT_SESSION_LOG = 7 << 3 | COUNTED,
    SESSION_STATUS = 1 << 3 | VARINT,
    SUMMARY_VALUE = 1 << 3 | COUNTED,
    VALUE_TAG = 1 << 3 | COUNTED,
    VALUE_SIMPLE = 2 << 3 | FIXED32,
};

static void put_little_endian(ls_text *out, uint64_t bits, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        ls_text_append(out, (const char *)&(uint8_t){(uint8_t)(bits >> 8 * i)}, 1);
}

static void put_varint(ls_text *out, uint64_t number) {
    for (; number > 0x7f; number >>= 7)
        put_little_endian(out, number | 0x80, 1);
    put_little_endian(out, number, 1);
}

static void put_string(ls_text *out, unsigned key, const char *bytes, size_t length) {
    put_varint(out, key);
    put_varint(out, length);
    ls_text_append(out, bytes, length);
}

/* Releases the message. */
static void put_message(ls_text *out, unsigned key, ls_text *message) {
    put_string(out, key, ls_text_string(message), message->length);
    out->out_of_memory |= message->out_of_memory;
    ls_text_release(message);
}

/* Appends the bytes and their CRC-32C, masked as TFRecord has it, and releases them. */
static void put_checked(ls_text *file, ls_text *bytes) {
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < bytes->length; i++) {
        crc ^= (uint8_t)bytes->bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78U : 0);
    }

    crc = ~crc;
    ls_text_append(file, ls_text_string(bytes), bytes->length);
    put_little_endian(file, (crc >> 15 | crc << 17) + 0xa282ead8U, sizeof crc);
    file->out_of_memory |= bytes->out_of_memory;
    ls_text_release(bytes);
}

static ls_text begin_event(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const double seconds = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
    uint64_t bits;
    memcpy(&bits, &seconds, sizeof bits);

    ls_text event = {0};
    put_varint(&event, EVENT_WALL_TIME);
    put_little_endian(&event, bits, sizeof bits);
    return event;
}

static void end_event(ls_text *file, ls_text *event) {
    ls_text length = {0};
    put_little_endian(&length, event->length, sizeof(uint64_t));
    put_checked(file, &length);
    put_checked(file, event);
}

const char *ls_events_path(ls_pool *pool, const char *folder) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return ls_pool_format(pool, "%s/events.out.tfevents.%010lld.%09ld.%ld", folder, (long long)now.tv_sec,
                          now.tv_nsec, (long)getpid());
}

void ls_events_append_version(ls_text *file) {
    static const char VERSION[] = "brain.Event:2";
    ls_text event = begin_event();
    put_string(&event, EVENT_FILE_VERSION, VERSION, strlen(VERSION));
    end_event(file, &event);
}

void ls_events_append_restart(ls_text *file, size_t step) {
    enum { START = 1 };
    ls_text session = {0}, event = begin_event();
    put_varint(&session, SESSION_STATUS);
    put_varint(&session, START);

    put_varint(&event, EVENT_STEP);
    put_varint(&event, step);
    put_message(&event, EVENT_SESSION_LOG, &session);
    end_event(file, &event);
}

void ls_events_append_scalar(ls_text *file, const char *tag, size_t step, double value) {
    const float rounded = (float)value;
    uint32_t bits;
    memcpy(&bits, &rounded, sizeof bits);

    ls_text scalar = {0}, summary = {0}, event = begin_event();
    put_string(&scalar, VALUE_TAG, tag, strlen(tag));
    put_varint(&scalar, VALUE_SIMPLE);
    put_little_endian(&scalar, bits, sizeof bits);
    put_message(&summary, SUMMARY_VALUE, &scalar);

    put_varint(&event, EVENT_STEP);
    put_varint(&event, step);
    put_message(&event, EVENT_SUMMARY, &summary);
    end_event(file, &event);
}
