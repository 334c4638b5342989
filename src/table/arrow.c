#include "table/arrow.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/number.h"
#include "platform/clock.h"
#include "table/frame.h"

#define DAY INT64_C(86400)

/* ---- Types ----------------------------------------------------------------------------- */

/* d:PRECISION,SCALE and perhaps ,BITS */
static sf_arrow_type decimal_type(const char *format) {
    char *end = strchr(format, ',');
    const long scale = end != NULL ? strtol(end + 1, &end, 10) : 0;
    const long bits = end != NULL && *end == ',' ? strtol(end + 1, &end, 10) : 128;
    if (end == NULL || *end != '\0' || scale < -999 || scale > 999 ||
        (bits != 32 && bits != 64 && bits != 128 && bits != 256)) {
        return (sf_arrow_type){0};
    }
    return (sf_arrow_type){SF_ARROW_DECIMAL, (int)bits / 8, .scale = (int)scale};
}

/* t, the kind, the unit, and for a timestamp :ZONE */
static sf_arrow_type temporal_type(const char *format) {
    static const char UNITS[] = "Dsmun";
    static const int64_t PER_DAY[] = {1, DAY, DAY * 1000, DAY * 1000000, DAY * 1000000000};
    const char *unit = strlen(format) >= 3 ? strchr(UNITS, format[2]) : NULL;
    sf_arrow_type type = {.bytes = 8, .per_day = unit != NULL ? PER_DAY[unit - UNITS] : 0};
    if (unit == NULL || (type.per_day == 1 && format[1] != 'd')) {
        return type;
    }
    if (format[1] == 'd' || format[1] == 't') {
        type.kind = format[1] == 'd' ? SF_ARROW_DATE : SF_ARROW_TIME;
        type.bytes = type.per_day <= (format[1] == 'd' ? 1 : DAY * 1000) ? 4 : 8;
    } else if (format[1] == 's' || format[1] == 'D') {
        type.kind = format[1] == 's' ? SF_ARROW_TIMESTAMP : SF_ARROW_DURATION;
        type.has_zone = strlen(format) > 4;
    }
    return type;
}

sf_arrow_type sf_arrow_type_of(const char *format, int64_t stride) {
    static const struct {
        const char *format;
        sf_arrow_kind kind;
        int bytes;
    } PLAIN[] = {
        {"g", SF_ARROW_FLOAT, 8},          {"f", SF_ARROW_FLOAT, 4},
        {"e", SF_ARROW_FLOAT, 2},          {"c", SF_ARROW_SIGNED, 1},
        {"s", SF_ARROW_SIGNED, 2},         {"i", SF_ARROW_SIGNED, 4},
        {"l", SF_ARROW_SIGNED, 8},         {"C", SF_ARROW_UNSIGNED, 1},
        {"S", SF_ARROW_UNSIGNED, 2},       {"I", SF_ARROW_UNSIGNED, 4},
        {"L", SF_ARROW_UNSIGNED, 8},       {"n", SF_ARROW_NULL, 0},
        {"b", SF_ARROW_BOOLEAN, 0},        {"u", SF_ARROW_TEXT, 4},
        {"U", SF_ARROW_TEXT, 8},           {"z", SF_ARROW_TEXT, 4},
        {"Z", SF_ARROW_TEXT, 8},           {"vu", SF_ARROW_TEXT_VIEW, 16},
        {"vz", SF_ARROW_TEXT_VIEW, 16},    {STEADFIT_C_STRINGS, SF_ARROW_C_STRING, sizeof(char *)},
        {"_pli128", SF_ARROW_DECIMAL, 16}, /* Polars's Int128 */
    };
    sf_arrow_type type = {0};
    if (*format == 'd' || *format == 't') {
        type = (*format == 'd' ? decimal_type : temporal_type)(format);
    }
    for (size_t k = 0; k < sizeof PLAIN / sizeof *PLAIN && type.kind == SF_ARROW_UNREADABLE; k++) {
        if (strcmp(format, PLAIN[k].format) == 0) {
            type = (sf_arrow_type){.kind = PLAIN[k].kind, .bytes = PLAIN[k].bytes};
        }
    }
    type.stride = stride != 0 ? stride : type.bytes;
    return type;
}

bool sf_arrow_is_sound(const sf_arrow_type *type, const struct ArrowArray *array) {
    return array != NULL && array->length >= 0 && array->offset >= 0 &&
           (array->length == 0 || type->kind == SF_ARROW_NULL ||
            (array->n_buffers >= (type->kind >= SF_ARROW_TEXT ? 3 : 2) && array->buffers != NULL &&
             array->buffers[1] != NULL));
}

/* ---- Numbers --------------------------------------------------------------------------- */

/* A buffer need not be aligned. */
#define LOAD(type, place) (*(type *)memcpy(&(type){0}, (place), sizeof(type)))

int64_t sf_arrow_integer(const sf_arrow_type *type, const struct ArrowArray *array, int64_t k) {
    const char *value = sf_arrow_value(type, array, k);
    const bool is_unsigned = type->kind == SF_ARROW_UNSIGNED;
    switch (type->bytes) {
    case 1:
        return is_unsigned ? LOAD(uint8_t, value) : LOAD(int8_t, value);
    case 2:
        return is_unsigned ? LOAD(uint16_t, value) : LOAD(int16_t, value);
    case 4:
        return is_unsigned ? (int64_t)LOAD(uint32_t, value) : LOAD(int32_t, value);
    default:
        return LOAD(int64_t, value);
    }
}

static double float_at(const sf_arrow_type *type, const char *value) {
    if (type->bytes > 2) {
        return type->bytes == 8 ? LOAD(double, value) : LOAD(float, value);
    }
    const int half = LOAD(uint16_t, value);
    const int exponent = half >> 10 & 31;
    const int fraction = half & 1023;
    const double size =
        exponent == 0 ? ldexp(fraction, -24) : ldexp(fraction + 1024, exponent - 25);
    return copysign(exponent < 31 ? size : fraction == 0 ? INFINITY : NAN, half >> 15 ? -1 : 1);
}

/* The digits, and an exponent unless the scale is 0. */
static sf_cell spell_decimal(const sf_arrow_type *type, const char *value,
                             char room[SF_ARROW_TEXT_BYTES]) {
    enum { EXPONENT_BYTES = 8 };
    uint32_t limbs[8] = {0};
    int count = type->bytes / 4;
    memcpy(limbs, value, (size_t)type->bytes);
    const bool is_negative = limbs[count - 1] >> 31 != 0;
    for (int k = 0, carry = 1; is_negative && k < count; k++) {
        limbs[k] = ~limbs[k] + (uint32_t)carry;
        carry &= limbs[k] == 0;
    }
    char *end = room + SF_ARROW_TEXT_BYTES - EXPONENT_BYTES;
    char *start = end;
    while (count > 0) {
        uint64_t rest = 0;
        for (int k = count - 1; k >= 0; k--) {
            rest = rest << 32 | limbs[k];
            limbs[k] = (uint32_t)(rest / 10);
            rest %= 10;
        }
        *--start = (char)('0' + rest);
        while (count > 0 && limbs[count - 1] == 0) {
            count--;
        }
    }
    if (is_negative) {
        *--start = '-';
    }
    if (type->scale != 0) {
        end += snprintf(end, EXPONENT_BYTES, "e%d", -type->scale);
    }
    return (sf_cell){start, (size_t)(end - start)};
}

static bool decimal_at(const sf_arrow_type *type, const struct ArrowArray *array, int64_t k,
                       double *number) {
    static const double POWERS[] = {1,   1e1, 1e2, 1e3,  1e4,  1e5, 1e6,
                                    1e7, 1e8, 1e9, 1e10, 1e11, 1e12};
    const char *value = sf_arrow_value(type, array, k);
    const int64_t low = sf_arrow_integer(type, array, k);
    bool is_short = sf_is_short_number((double)low);
    for (int at = 8; at < type->bytes; at += 8) {
        is_short &= LOAD(int64_t, value + at) == -(low < 0);
    }
    /* The quotient of two exact numbers rounds as their text would. */
    if (is_short && type->scale >= 0 && type->scale < (int)(sizeof POWERS / sizeof *POWERS)) {
        *number = (double)low / POWERS[type->scale];
        return true;
    }
    char room[SF_ARROW_TEXT_BYTES];
    const sf_cell text = spell_decimal(type, value, room);
    return type->scale != 0 && sf_parse_number(text.text, text.length, number) &&
           sf_is_usable(*number);
}

typedef struct instant {
    int64_t days, ticks; /* since 1970, and since midnight */
} instant;

/* False outside the years 1 to 9999. */
static bool instant_at(const sf_arrow_type *type, const struct ArrowArray *array, int64_t k,
                       instant *when) {
    enum { FIRST_DAY = -719162, LAST_DAY = 2932896 };
    const int64_t ticks = sf_arrow_integer(type, array, k);
    const bool is_before = ticks % type->per_day < 0;
    *when = (instant){ticks / type->per_day - is_before,
                      ticks % type->per_day + is_before * type->per_day};
    return when->days >= FIRST_DAY && when->days <= LAST_DAY;
}

bool sf_arrow_number(const sf_arrow_type *type, const struct ArrowArray *array, int64_t k,
                     double *number) {
    instant when;
    switch (type->kind) {
    case SF_ARROW_FLOAT:
        *number = float_at(type, sf_arrow_value(type, array, k));
        return sf_is_usable(*number) || isnan(*number);
    case SF_ARROW_SIGNED:
    case SF_ARROW_UNSIGNED:
        *number = (double)sf_arrow_integer(type, array, k);
        return sf_is_short_number(*number) && (type->kind == SF_ARROW_SIGNED || *number >= 0);
    case SF_ARROW_DECIMAL:
        return decimal_at(type, array, k, number);
    case SF_ARROW_DURATION:
        *number = (double)sf_arrow_integer(type, array, k) / (double)type->per_day;
        return true;
    case SF_ARROW_DATE:
    case SF_ARROW_TIMESTAMP:
        if (!instant_at(type, array, k, &when)) {
            return false;
        }
        *number = (double)when.days + (double)when.ticks / (double)type->per_day;
        return true;
    default:
        return false;
    }
}

/* ---- Text ------------------------------------------------------------------------------ */

static sf_cell spell_time(const sf_arrow_type *type, const struct ArrowArray *array, int64_t k,
                          char room[SF_ARROW_TEXT_BYTES]) {
    instant when;
    struct tm parts;
    if (!instant_at(type, array, k, &when)) {
        return (sf_cell){0};
    }
    const int64_t nanoseconds = when.ticks * (DAY * 1000000000 / type->per_day);
    const int fraction = (int)(nanoseconds % 1000000000);
    const int64_t seconds = when.days * DAY + nanoseconds / 1000000000;
    (void)sf_calendar_time((double)seconds, &parts);
    size_t end = (size_t)snprintf(room, SF_ARROW_TEXT_BYTES, "%04d-%02d-%02d %02d:%02d:%02d.%09d",
                                  parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday,
                                  parts.tm_hour, parts.tm_min, parts.tm_sec, fraction);
    end -= fraction == 0 ? strlen(".000000000") : fraction % 1000 == 0 ? strlen("000") : 0;
    if (type->has_zone) {
        end += (size_t)snprintf(room + end, SF_ARROW_TEXT_BYTES - end, "+00:00");
    }
    const size_t date = strlen("1970-01-01");
    return type->kind == SF_ARROW_TIME ? (sf_cell){room + date + 1, end - date - 1}
                                       : (sf_cell){room, type->kind == SF_ARROW_DATE ? date : end};
}

/* A view is a length and then the text, or four bytes of it, a buffer's number and an offset. The
 * last buffer has the others' sizes. */
static sf_cell viewed_text(const struct ArrowArray *array, const char *view) {
    const int32_t length = LOAD(int32_t, view);
    if (length >= 0 && length <= 12) {
        return (sf_cell){view + 4, (size_t)length};
    }
    const int64_t buffer = LOAD(int32_t, view + 8);
    const int64_t start = LOAD(int32_t, view + 12);
    const char *sizes = array->buffers[array->n_buffers - 1];
    if (length < 0 || buffer < 0 || buffer >= array->n_buffers - 3 || start < 0 ||
        start + length > LOAD(int64_t, sizes + 8 * buffer)) {
        return (sf_cell){0};
    }
    return (sf_cell){(const char *)array->buffers[2 + buffer] + start, (size_t)length};
}

static sf_cell listed_text(const sf_arrow_type *type, const struct ArrowArray *array, int64_t k) {
    const int64_t start = sf_arrow_integer(type, array, k);
    const int64_t end = sf_arrow_integer(type, array, k + 1);
    if (start < 0 || end <= start || array->buffers[2] == NULL) {
        return (sf_cell){start == end ? "" : NULL, 0};
    }
    return (sf_cell){(const char *)array->buffers[2] + start, (size_t)(end - start)};
}

sf_cell sf_arrow_text(const sf_arrow_type *type, const struct ArrowArray *array, int64_t k,
                      char room[SF_ARROW_TEXT_BYTES]) {
    double number = 0;
    switch (type->kind) {
    case SF_ARROW_C_STRING: {
        const char *text = LOAD(const char *, sf_arrow_value(type, array, k));
        return text != NULL ? sf_cell_of(text) : (sf_cell){0};
    }
    case SF_ARROW_TEXT:
        return listed_text(type, array, k);
    case SF_ARROW_TEXT_VIEW:
        return viewed_text(array, sf_arrow_value(type, array, k));
    case SF_ARROW_BOOLEAN:
        return sf_cell_of(sf_arrow_bit(array->buffers[1], array->offset + k) ? "True" : "False");
    case SF_ARROW_DATE:
    case SF_ARROW_TIMESTAMP:
    case SF_ARROW_TIME:
        return spell_time(type, array, k, room);
    default:
        break;
    }
    if (sf_arrow_number(type, array, k, &number) || type->kind == SF_ARROW_FLOAT) {
        return (sf_cell){room, isnan(number) ? 0 : sf_format_number(number, room)};
    }
    if (type->kind == SF_ARROW_DECIMAL) {
        return spell_decimal(type, sf_arrow_value(type, array, k), room);
    }
    (void)snprintf(room, SF_ARROW_TEXT_BYTES,
                   type->kind == SF_ARROW_SIGNED ? "%" PRId64 : "%" PRIu64,
                   sf_arrow_integer(type, array, k));
    return sf_cell_of(room);
}
