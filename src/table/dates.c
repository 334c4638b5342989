/* Not strptime, which heeds the locale and takes longer for one cell than all else for its row. */
#include "table/spelling.h"

typedef struct cursor {
    const char *at, *end;
} cursor;

/* The next byte, which is passed if it is one of `bytes`; otherwise 0. */
static inline char take(cursor *text, const char *bytes) {
    for (; text->at < text->end && *bytes != '\0'; bytes++) {
        if (*text->at == *bytes) {
            return *text->at++;
        }
    }
    return 0;
}

static inline bool take_number(cursor *text, int fewest_digits, int most_digits, int *number) {
    int digits = 0;
    for (*number = 0; digits < most_digits && text->at < text->end && sf_is_digit(*text->at);
         digits++) {
        *number = 10 * *number + (*text->at++ - '0');
    }
    return digits >= fewest_digits;
}

/* 12 am is midnight, and 12 pm noon. */
static void take_half_of_day(cursor *text, int *hour) {
    cursor rest = *text;
    (void)take(&rest, " ");
    const char half = take(&rest, "aApP");
    if (half != 0 && take(&rest, "mM") && *hour <= 12) {
        *hour = *hour % 12 + (sf_lower(half) == 'p' ? 12 : 0);
        *text = rest;
    }
}

static bool take_clock(cursor *text, double *seconds) {
    int hour = 0;
    int minute = 0;
    int second = 0;
    if (!take_number(text, 1, 2, &hour) || !take(text, ":") || !take_number(text, 2, 2, &minute) ||
        (take(text, ":") && !take_number(text, 2, 2, &second))) {
        return false;
    }
    *seconds = 60.0 * minute + second;
    if (take(text, ".,")) {
        double place = 0.1;
        for (int digit = 0; take_number(text, 1, 1, &digit);) {
            *seconds += digit * place;
            place /= 10;
        }
    }
    take_half_of_day(text, &hour);
    *seconds += 3600.0 * hour;
    return hour <= 24 && minute < 60 && second <= 60;
}

static bool take_zone(cursor *text, double *seconds) {
    (void)take(text, " ");
    const char sign = take(text, "+-");
    if (sign == 0) {
        return text->at == text->end || take(text, "Z") ||
               (take(text, "U") && take(text, "T") && take(text, "C"));
    }
    int hours = 0;
    int minutes = 0;
    const bool has_hours = take_number(text, 2, 2, &hours);
    (void)take(text, ":");
    (void)take_number(text, 0, 2, &minutes);
    *seconds -= (sign == '+' ? 1 : -1) * (3600 * hours + 60 * minutes);
    return has_hours;
}

/* Years start in March here, so that the leap day comes last. */
static int days_since_1970(int year, int month, int day) {
    enum { MARCH_OF_YEAR_0 = -719468 };
    year -= month <= 2;
    const int days_before_month = (153 * ((month + 9) % 12) + 2) / 5;
    return MARCH_OF_YEAR_0 + 365 * year + year / 4 - year / 100 + year / 400 + days_before_month +
           day - 1;
}

static bool is_letter(char byte) {
    return sf_lower(byte) >= 'a' && sf_lower(byte) <= 'z';
}

enum { NAME_BYTES = 12, MONTHS = 12, NAMES = MONTHS + 7 };

static const char MONTHS_THEN_DAYS[NAMES][NAME_BYTES] = {
    "january",   "february",  "march",   "april",    "may",      "june",   "july",
    "august",    "september", "october", "november", "december", "monday", "tuesday",
    "wednesday", "thursday",  "friday",  "saturday", "sunday"};

static inline uint32_t first_three(const char *text) {
    return (uint8_t)text[0] | (uint32_t)(uint8_t)text[1] << 8 | (uint32_t)(uint8_t)text[2] << 16;
}

static inline uint64_t sieve_bit(uint32_t letters) {
    return UINT64_C(1) << (letters * 0x9e3779b9U >> 26);
}

/* The number from 1 of the name that starts with the same three letters, or 0. */
static inline int name_like(const char *text, const char *end) {
    const uint32_t start = end - text < 3 ? 0 : first_three(text) | first_three("   ");
    uint64_t sieve = 0; /* a constant, once the loop is unrolled */
#pragma GCC unroll 32
    for (int k = 0; k < NAMES; k++) {
        sieve |= sieve_bit(first_three(MONTHS_THEN_DAYS[k]));
    }
    for (int k = 0; k < NAMES && (sieve & sieve_bit(start)) != 0; k++) {
        if (start == first_three(MONTHS_THEN_DAYS[k])) {
            return k + 1;
        }
    }
    return 0;
}

/* The number of a month or else of a day, if the text goes on with at least its first three
 * letters; or 0. */
static int take_name(cursor *text, bool is_month) {
    const int number = name_like(text->at, text->end);
    if (number == 0 || (number <= MONTHS) != is_month) {
        return 0;
    }
    const char *name = MONTHS_THEN_DAYS[number - 1];
    const char *at = text->at;
    for (; at < text->end && *name != '\0' && sf_lower(*at) == *name; at++) {
        name++;
    }
    if (at < text->end && is_letter(*at)) {
        return 0;
    }
    text->at = at;
    return number;
}

/* ---- The three parts of a date --------------------------------------------------------- */

typedef struct part {
    int number;
    int digits; /* 0 for the name of a month */
    char gap;   /* the first byte after it, if that separates */
} part;

static char take_gap(cursor *text) {
    const char first = take(text, " ,-/.");
    while (first != 0 && take(text, " ")) {
    }
    return first;
}

static bool take_part(cursor *text, part *found) {
    const char *start = text->at;
    if (take_number(text, 1, 4, &found->number)) {
        found->digits = (int)(text->at - start);
        return found->digits != 3;
    }
    found->number = take_name(text, true);
    return found->number > 0;
}

static int take_parts(cursor *text, part parts[3]) {
    if (take_name(text, false) > 0) {
        (void)take_gap(text);
    }
    int count = 0;
    while (count < 3 && take_part(text, &parts[count])) {
        if (++count < 3) {
            parts[count - 1].gap = take_gap(text);
        }
    }
    return count;
}

static bool has_month_name(const part parts[3]) {
    return parts[0].digits == 0 || parts[1].digits == 0;
}

static bool are_joined(const part parts[3]) {
    return parts[0].gap == parts[1].gap && parts[0].gap != 0 && strchr("-/.", parts[0].gap) != NULL;
}

static bool count_days(const part parts[3], sf_date_order order, double *days) {
    const bool is_year_first = parts[0].digits == 4;
    if (has_month_name(parts)) {
        order = parts[0].digits == 0 ? SF_MONTH_FIRST : SF_DAY_FIRST;
    } else if (!are_joined(parts)) {
        return false;
    }
    if (!is_year_first && (parts[2].digits != 4 || order == SF_ORDER_UNKNOWN)) {
        return false;
    }
    const int year = parts[is_year_first ? 0 : 2].number;
    const int month = parts[is_year_first || order == SF_DAY_FIRST ? 1 : 0].number;
    const part day = parts[is_year_first ? 2 : order == SF_MONTH_FIRST];
    if (year < 1 || month < 1 || month > 12 || day.number < 1 || day.digits == 0) {
        return false;
    }
    *days = days_since_1970(year, month, day.number);
    return day.number <= 28 || *days < days_since_1970(year + month / 12, month % 12 + 1, 1);
}

bool sf_may_be_date(sf_cell word) {
    return word.length > 0 &&
           (sf_is_digit(word.text[0]) || name_like(word.text, word.text + word.length) > 0);
}

sf_date_reading sf_read_date(sf_cell word, sf_date_order order, double *days) {
    cursor text = {word.text, word.text + word.length};
    part parts[3] = {{0}};
    const int count = take_parts(&text, parts);
    double seconds = 0;
    if (count == 1) {
        text.at = word.text;
        return take_clock(&text, &seconds) && text.at == text.end ? SF_UNCLEAR_DATE : SF_NO_DATE;
    }
    if (count == 3 && count_days(parts, order, days)) {
        const bool has_time = take(&text, "T") || take_gap(&text);
        const bool is_sound =
            !has_time || (take_clock(&text, &seconds) && take_zone(&text, &seconds));
        *days += seconds / 86400;
        return is_sound && text.at == text.end ? SF_CLEAR_DATE : SF_UNCLEAR_DATE;
    }
    const bool is_date_like = count == 3 && are_joined(parts) && parts[1].digits <= 2 &&
                              parts[2].digits >= 2 && (text.at == text.end || take(&text, " ,T"));
    const bool is_named = count >= 2 && (parts[0].digits == 0) != (parts[1].digits == 0);
    return is_date_like || is_named ? SF_UNCLEAR_DATE : SF_NO_DATE;
}
