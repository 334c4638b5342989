/* Turning an option's text into its field. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "kernels/kernels.h"
#include "options/table.h"

enum { MOST_WORDS = 32 };

const sf_option_range sf_above_zero = {0, INFINITY, true, "above 0"};
const sf_option_range sf_from_zero = {0, INFINITY, false, "from 0 up"};
const sf_option_range sf_between_zero_and_one = {0, 1, true, "between 0 and 1"};

static bool in_range(const sf_option_range *range, double value) {
    return range->open ? range->low < value && value < range->high
                       : range->low <= value && value <= range->high;
}

static steadfit_status parse_switch(const sf_option *option, const char *text, void *field,
                                    json_t **value, steadfit_error *error) {
    const bool on = strcmp(text, "true") == 0;
    if (!on && strcmp(text, "false") != 0) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--%s must be true or false, not '%s'",
                       option->name, text);
    }
    *(bool *)field = on;
    *value = json_boolean(on);
    return STEADFIT_OK;
}

static steadfit_status parse_number(const sf_option *option, const char *text, void *field,
                                    json_t **value, steadfit_error *error) {
    double number = 0;
    const bool readable = sf_parse_number(text, strlen(text), &number) && isfinite(number);
    if (!readable || !in_range(option->range, number)) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--%s must be a number %s, not '%s'%s",
                       option->name, option->range->words, text,
                       strchr(text, ',') != NULL ? " (the decimal mark is a point)" : "");
    }
    *(double *)field = number == 0 ? 0 : number; /* -0 would turn 1 / x into -infinity */
    *value = json_real(*(double *)field);
    return STEADFIT_OK;
}

static steadfit_status parse_tunable(const sf_option *option, const char *text, void *field,
                                     json_t **value, steadfit_error *error) {
    if (strcmp(text, "auto") != 0) {
        return parse_number(option, text, field, value, error);
    }
    *(double *)field = NAN;
    *value = json_string(text);
    return STEADFIT_OK;
}

static steadfit_status parse_integer(const sf_option *option, const char *text, void *field,
                                     json_t **value, steadfit_error *error) {
    char *end = NULL;
    errno = 0;
    const long long number = strtoll(text, &end, 10);
    if (errno == ERANGE && number > 0) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--%s is too large: %s", option->name, text);
    }
    if (end == text || *end != '\0' || !in_range(option->range, (double)number)) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--%s must be a whole number %s, not '%s'",
                       option->name, option->range->words, text);
    }
    *(int64_t *)field = number;
    *value = json_integer(number);
    return STEADFIT_OK;
}

static steadfit_status parse_text(const sf_option *option, const char *text, void *field,
                                  json_t **value, steadfit_error *error) {
    *value = json_string(text);
    if (*value == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--%s must be UTF-8 text", option->name);
    }
    *(const char **)field = json_string_value(*value);
    return STEADFIT_OK;
}

/* Finds the text among the option's words. */
static steadfit_status match_word(const sf_option *option, const char *text, int *position,
                                  json_t **value, steadfit_error *error) {
    char list[400] = "";
    const char *words[MOST_WORDS];
    int count = 0;
    const char *word = NULL;
    for (int i = 0; (word = option->kind->word(option, i)) != NULL; i++) {
        if (strcmp(word, text) == 0) {
            *position = i;
            *value = json_string(word);
            return STEADFIT_OK;
        }
        if (count < MOST_WORDS) {
            words[count++] = word;
        }
        const char *joint = option->kind->word(option, i + 1) == NULL ? " or " : ", ";
        const size_t used = strlen(list);
        (void)snprintf(list + used, sizeof list - used, "%s%s", i == 0 ? "" : joint, word);
    }
    return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--%s must be %s, not '%s'%s", option->name, list,
                   text, sf_suggest(text, words, count).text);
}

static const char *choice_word(const sf_option *option, int position) {
    return option->choices[position].word;
}

static steadfit_status parse_choice(const sf_option *option, const char *text, void *field,
                                    json_t **value, steadfit_error *error) {
    int position = 0;
    SF_TRY(match_word(option, text, &position, value, error));
    *(int *)field = option->choices[position].value;
    return STEADFIT_OK;
}

static const char *loss_word(const sf_option *option, int position) {
    (void)option;
    return sf_losses[position] == NULL ? NULL : sf_losses[position]->name;
}

static steadfit_status parse_loss(const sf_option *option, const char *text, void *field,
                                  json_t **value, steadfit_error *error) {
    int position = 0;
    SF_TRY(match_word(option, text, &position, value, error));
    *(const sf_loss_kind **)field = sf_losses[position];
    return STEADFIT_OK;
}

static steadfit_status parse_kernels(const sf_option *option, const char *text, void *field,
                                     json_t **value, steadfit_error *error) {
    const sf_kernels *kernels = sf_kernels_find(text);
    if (kernels == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "--%s: this CPU runs no kernel set named '%s'; its best is %s", option->name,
                       text, sf_kernels_best()->name);
    }
    *(const sf_kernels **)field = kernels;
    *value = json_string(text);
    return STEADFIT_OK;
}

const sf_option_kind sf_switch_option = {"switch", parse_switch, NULL};
const sf_option_kind sf_number_option = {"number", parse_number, NULL};
const sf_option_kind sf_tunable_option = {"number or auto", parse_tunable, NULL};
const sf_option_kind sf_integer_option = {"integer", parse_integer, NULL};
const sf_option_kind sf_text_option = {"text", parse_text, NULL};
const sf_option_kind sf_list_option = {"list", parse_text, NULL};
const sf_option_kind sf_choice_option = {"choice", parse_choice, choice_word};
const sf_option_kind sf_loss_option = {"choice", parse_loss, loss_word};
const sf_option_kind sf_kernels_option = {"text", parse_kernels, NULL};
