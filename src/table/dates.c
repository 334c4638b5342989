/* Not strptime, which heeds the locale and takes longer for one cell than all else for its row. */
#include "table/dates.h"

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

static bool take_clock(cursor *text, double *seconds) {
    int hour = 0;
    int minute = 0;
    int second = 0;
    if (!take_number(text, 1, 2, &hour) || !take(text, ":") || !take_number(text, 2, 2, &minute) ||
        (take(text, ":") && !take_number(text, 2, 2, &second))) {
        return false;
    }
    *seconds = 3600.0 * hour + 60 * minute + second;
    if (take(text, ".,")) {
        double place = 0.1;
        for (int digit = 0; take_number(text, 1, 1, &digit); place /= 10) {
            *seconds += digit * place;
        }
    }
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

bool sf_read_date(sf_cell word, double *days) {
    cursor text = {word.text, word.text + word.length};
    int year = 0;
    int month = 0;
    int day = 0;
    if (!take_number(&text, 4, 4, &year) || !take(&text, "-/.") ||
        !take_number(&text, 1, 2, &month) || !take(&text, "-/.") ||
        !take_number(&text, 1, 2, &day) || year < 1 || month < 1 || month > 12 || day < 1) {
        return false;
    }
    const int whole_days = days_since_1970(year, month, day);
    if (day > 28 && whole_days >= days_since_1970(year + month / 12, month % 12 + 1, 1)) {
        return false;
    }
    double seconds = 0;
    if (take(&text, "T ") && !(take_clock(&text, &seconds) && take_zone(&text, &seconds))) {
        return false;
    }
    *days = whole_days + seconds / 86400;
    return text.at == text.end;
}

static bool is_letter(char byte) {
    return sf_lower(byte) >= 'a' && sf_lower(byte) <= 'z';
}

static bool take_word_of(cursor *text, const char *const *words) {
    if (text->end - text->at < 3) {
        return false;
    }
    const char first = sf_lower(text->at[0]);
    const char second = sf_lower(text->at[1]);
    for (; *words != NULL; words++) {
        const char *word = *words;
        if (word[0] != first || word[1] != second) {
            continue;
        }
        const char *at = text->at;
        for (; at < text->end && *word != '\0' && sf_lower(*at) == *word; at++) {
            word++;
        }
        if (at - text->at >= 3 && (at == text->end || !is_letter(*at))) {
            text->at = at;
            return true;
        }
    }
    return false;
}

static bool take_gap(cursor *text) {
    const char *start = text->at;
    while (take(text, " ,-/.")) {
    }
    return text->at > start;
}

static bool take_month(cursor *text) {
    static const char *const MONTHS[] = {"january",  "february", "march",  "april",     "may",
                                         "june",     "july",     "august", "september", "october",
                                         "november", "december", NULL};
    return take_word_of(text, MONTHS);
}

/* Whatever follows a day, a month and a year is taken for the time. */
static bool starts_with_date(cursor text) {
    int number = 0;
    if (take_month(&text)) {
        return take_gap(&text) && take_number(&text, 1, 4, &number);
    }
    if (!take_number(&text, 1, 4, &number)) {
        return false;
    }
    const char separator[] = {take(&text, "-/."), '\0'};
    if (separator[0] != 0 && take_number(&text, 1, 2, &number)) {
        return take(&text, separator) && take_number(&text, 2, 4, &number) &&
               (text.at == text.end || take(&text, " ,T"));
    }
    (void)take_gap(&text);
    if (!take_month(&text)) {
        return false;
    }
    (void)take_gap(&text);
    return take_number(&text, 2, 4, &number);
}

bool sf_looks_like_date(sf_cell word) {
    static const char *const WEEKDAYS[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday",    NULL};
    cursor text = {word.text, word.text + word.length};
    if (take_word_of(&text, WEEKDAYS)) {
        (void)take_gap(&text);
    }
    double seconds = 0;
    return starts_with_date(text) || (take_clock(&text, &seconds) && text.end - text.at <= 3);
}
