/* A formula as one SELECT, in what SQLite, DuckDB and PostgreSQL all take. Each subquery adds the
 * values that need only those inside it. A cell that cannot be read makes the results NULL. */
#include <string.h>
#include <strings.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"
#include "export/writer.h"
#include "options/options.h"

/* PostgreSQL's limit. SQLite's is 2,000. */
enum { MOST_COLUMNS = 1664 };

static void quote(FILE *out, char mark, const char *text, size_t length) {
    (void)fputc(mark, out);
    for (size_t k = 0; k < length; k++) {
        (void)fprintf(out, text[k] == mark ? "%c%c" : "%c", text[k], mark);
    }
    (void)fputc(mark, out);
}

static void write_name(FILE *out, const char *name) {
    quote(out, '"', name, strlen(name));
}

static void write_text(FILE *out, const char *text) {
    quote(out, '\'', text, strlen(text));
}

/* ---- Operations ------------------------------------------------------------------------ */

static void write_reference(sf_writer *writer, const json_t *e) {
    (void)fprintf(writer->out, "%s%lld", json_string_value(sf_at(e, 0)),
                  json_integer_value(sf_at(e, 1)));
}

static void write_clamp(sf_writer *writer, const json_t *e) {
    const json_t *a = sf_at(e, 1);
    sf_write(writer, "CASE WHEN @ < @ THEN @ WHEN @ > @ THEN @ ELSE @ END", a, sf_at(e, 2),
             sf_at(e, 2), a, sf_at(e, 3), sf_at(e, 3), a);
}

static void write_max(sf_writer *writer, const json_t *e) {
    const size_t end = json_array_size(e);
    sf_write(writer, end > 2 ? "CASE" : "");
    for (size_t k = 1; k + 1 < end; k++) {
        for (size_t j = k + 1; j < end; j++) {
            sf_write(writer, j == k + 1 ? " WHEN @ >= @" : " AND @ >= @", sf_at(e, k), sf_at(e, j));
        }
        sf_write(writer, " THEN @", sf_at(e, k));
    }
    sf_write(writer, end > 2 ? " ELSE @ END" : "@", sf_at(e, end - 1));
}

static void write_dot(sf_writer *writer, const json_t *e) {
    json_auto_t *products = json_array();
    for (size_t k = 0; k < json_array_size(sf_at(e, 1)); k++) {
        if (json_number_value(sf_at(sf_at(e, 2), k)) != 0 &&
            json_array_append_new(products, json_pack("[sO[sO]]", "*", sf_at(sf_at(e, 2), k),
                                                      "input", sf_at(sf_at(e, 1), k))) != 0) {
            writer->has_failed = true;
        }
    }
    if (json_array_size(products) > 0) {
        sf_write_chain(writer, products, 0, "+");
    } else {
        sf_write(writer, "0");
    }
}

static void write_rank(sf_writer *writer, const json_t *e) {
    sf_write(writer, "CASE");
    for (size_t k = json_array_size(sf_at(e, 2)); k > 0; k--) {
        sf_write(writer, " WHEN @ > @", sf_at(e, 1), sf_at(sf_at(e, 2), k - 1));
        (void)fprintf(writer->out, " THEN %zu", k);
    }
    sf_write(writer, " WHEN @ IS NOT NULL THEN 0 END", sf_at(e, 1));
}

static void write_table(sf_writer *writer, const json_t *e) {
    sf_write(writer, "CASE @", sf_at(e, 1));
    for (size_t k = 0; k < json_array_size(sf_at(e, 2)); k++) {
        (void)fprintf(writer->out, " WHEN %zu", k);
        sf_write(writer, " THEN @", sf_at(sf_at(e, 2), k));
    }
    sf_write(writer, " END");
}

static void write_find(sf_writer *writer, const json_t *e) {
    sf_write(writer, "CASE @", sf_at(e, 1));
    for (size_t k = 2; k < json_array_size(e); k++) {
        sf_write(writer, " WHEN @", sf_at(e, k));
        (void)fprintf(writer->out, " THEN %zu", k - 2);
    }
    sf_write(writer, " END");
}

static const sf_operation OPERATIONS[] = {
    {"input", write_reference}, {"step", write_reference}, {"clamp", write_clamp},
    {"max", write_max},         {"dot", write_dot},        {"rank", write_rank},
    {"table", write_table},     {"find", write_find},      {0}};

/* ---- Inputs ---------------------------------------------------------------------------- */

/* In the text, $ stands for the cell and ~ for its text. With the table's name, since SQLite takes
 * an unknown column's name for text. */
static void write_on_cell(FILE *out, const char *text, const json_t *input) {
    for (; *text != '\0'; text++) {
        if (*text == '$' || *text == '~') {
            (void)fputs(*text == '$' ? "t." : "CAST(t.", out);
            write_name(out, text_at(input, "name"));
            (void)fputs(*text == '$' ? "" : " AS TEXT)", out);
        } else {
            (void)fputc(*text, out);
        }
    }
}

/* Leaves an ELSE open, and returns whether that needs an END. */
static bool write_cases(FILE *out, const char *subject, const json_t *input, json_t *positions) {
    if (json_object_size(positions) == 0) {
        return false;
    }
    write_on_cell(out, subject, input);
    for (void *at = json_object_iter(positions); at != NULL;
         at = json_object_iter_next(positions, at)) {
        (void)fputs("\n        WHEN ", out);
        write_text(out, json_object_iter_key(at));
        (void)fprintf(out, " THEN %lld", json_integer_value(json_object_iter_value(at)));
    }
    (void)fputs("\n        ELSE ", out);
    return true;
}

static void write_level(FILE *out, const json_t *input) {
    static const char LOOSE[] =
        "CASE rtrim(replace(replace(replace(lower(~), ' ', ''), '\t', ''), '_', ''), '.')";
    write_on_cell(out, "CASE WHEN $ IS NULL", input);
    (void)fprintf(out, " THEN %lld ELSE ", sf_integer_of(input, "missing"));
    const bool has_exact = write_cases(out, "CASE ~", input, json_object_get(input, "exact"));
    const bool has_more = write_cases(out, true_at(input, "is_loose") ? LOOSE : "CASE ~", input,
                                      json_object_get(input, "spellings"));
    (void)fprintf(out, "%lld%s%s END", sf_integer_of(input, "other"), has_more ? " END" : "",
                  has_exact ? " END" : "");
}

/* The three share no function of dates, but all write one as 2024-01-31 12:00:00.5+01:00. */
static void write_date(FILE *out, const json_t *input) {
#define PART(text, from, length)                                                                   \
    "CAST('0' || substr(" text ", " #from ", " #length ") AS DOUBLE PRECISION)"
#define YEAR "floor((12 * " PART("~", 1, 4) " + " PART("~", 6, 2) " - 3) / 12)" /* from March */
#define ZONE "ltrim(substr(~, 17), ':.0123456789')"
    write_on_cell(
        out,
        " WHEN (~ LIKE '____-__-__' OR ~ LIKE '____-__-_____:__%')"
        "\n        AND substr(~, 6, 2) BETWEEN '01' AND '12'"
        "\n        AND substr(~, 9, 2) BETWEEN '01' AND '31' THEN"
        "\n        floor(365.25 * " YEAR ")"
        "\n        - floor(" YEAR " / 100)"
        "\n        + floor(" YEAR " / 400)"
        "\n        + floor((153 * (" PART(
            "~", 6,
            2) " + CASE WHEN substr(~, 6, 2) < '03' THEN 9 ELSE -3 END) + 2) / 5)"
               "\n        + " PART(
                   "~", 9,
                   2) " - 719469"
                      "\n        + (3600 * " PART("~", 12, 2) " + 60 * " PART(
                          "~", 15,
                          2) "\n        + CAST('0' || ltrim(substr(~, 17, length(substr(~, 17)) - "
                             "length(" ZONE ")), ':') AS DOUBLE PRECISION)"
                             "\n        - CASE substr(trim(" ZONE
                             "), 1, 1) WHEN '+' THEN 60 WHEN '-' THEN -60 WHEN '' THEN 0 WHEN 'Z' "
                             "THEN 0 END"
                             "\n        * (60 * " PART("trim(" ZONE ")", 2, 2) "\n        + " PART(
                                 "replace(trim(" ZONE "), ':', '')", 4, 2) ")) / 86400",
        input);
#undef PART
#undef YEAR
#undef ZONE
}

static void write_input(sf_writer *writer, const json_t *input, const json_t *missing) {
    FILE *out = writer->out;
    const char *kind = text_at(input, "kind");
    if (strcmp(kind, "level") == 0) {
        write_level(out, input);
        return;
    }
    write_on_cell(out, "CASE WHEN $ IS NULL OR lower(trim(~)) IN (", input);
    const json_t *texts = json_object_get(missing, "texts");
    for (size_t k = 0; k < json_array_size(texts); k++) {
        (void)fputs(k > 0 ? "), lower(" : "lower(", out);
        write_text(out, json_string_value(sf_at(texts, k)));
    }
    const bool is_gap = strcmp(kind, "gap") == 0;
    const json_t *fill = json_object_get(input, "fill");
    const char *if_missing = is_gap ? " THEN 1" : fill != NULL ? "\n        THEN @" : " THEN NULL";
    (void)fputs("))", out);
    sf_write(writer, if_missing, fill);
    const json_t *numbers = json_object_get(missing, "numbers");
    for (size_t k = 0; k < json_array_size(numbers) && !true_at(input, "is_date"); k++) {
        write_on_cell(
            out, " WHEN $ = CAST($ AS DOUBLE PRECISION) AND CAST($ AS DOUBLE PRECISION) = ", input);
        sf_write(writer, "@", sf_at(numbers, k));
        sf_write(writer, if_missing, fill);
    }
    if (is_gap) {
        sf_write(writer, " ELSE 0 END");
        return;
    }
    if (true_at(input, "is_date")) {
        write_date(out, input);
    } else {
        /* SQLite casts a word to 0, but does not find the two equal. */
        write_on_cell(out, " WHEN $ = CAST($ AS DOUBLE PRECISION) THEN CAST($ AS DOUBLE PRECISION)",
                      input);
    }
    (void)fputs(" END", out);
}

/* ---- The query ------------------------------------------------------------------------- */

/* The deepest of the steps that it uses; 0 for none. */
static int depth_of(const json_t *e, const int *depths) { // NOLINT(misc-no-recursion)
    const char *name = json_string_value(sf_at(e, 0));
    int depth =
        name != NULL && strcmp(name, "step") == 0 ? depths[json_integer_value(sf_at(e, 1))] : 0;
    for (size_t k = 1; name != NULL && k < json_array_size(e); k++) {
        const int own = depth_of(sf_at(e, k), depths);
        depth = own > depth ? own : depth;
    }
    return depth;
}

static void write_results(sf_writer *writer, const json_t *formula) {
    const json_t *results = json_object_get(formula, "results");
    (void)fputs("SELECT", writer->out);
    if (has(formula, "id")) {
        (void)fputs("\n    id AS ", writer->out);
        write_name(writer->out, text_at(formula, "id"));
        (void)fputc(',', writer->out);
    }
    for (size_t k = 0; k < json_array_size(results); k++) {
        const json_t *classes = json_object_get(sf_at(results, k), "classes");
        sf_write(writer, k > 0 ? ",\n    " : "\n    ");
        sf_write(writer, classes != NULL ? "CASE @" : "@",
                 json_object_get(sf_at(results, k), "value"));
        for (size_t c = 0; c < json_array_size(classes); c++) {
            (void)fprintf(writer->out, " WHEN %zu THEN ", c);
            write_text(writer->out, json_string_value(sf_at(classes, c)));
        }
        sf_write(writer, classes != NULL ? " END AS " : " AS ");
        write_name(writer->out, text_at(sf_at(results, k), "name"));
    }
}

static void write_source(sf_writer *writer, const json_t *formula, const char *table) {
    const json_t *inputs = json_object_get(formula, "inputs");
    FILE *out = writer->out;
    (void)fputs("\nFROM (SELECT ", out);
    if (has(formula, "id")) {
        (void)fputs("t.", out);
        write_name(out, text_at(formula, "id"));
    }
    (void)fputs(has(formula, "id") ? " AS id" : "0 AS id", out);
    for (size_t k = 0; k < json_array_size(inputs); k++) {
        (void)fputs(",\n    ", out);
        write_input(writer, sf_at(inputs, k), json_object_get(formula, "missing"));
        (void)fprintf(out, " AS input%zu", k);
    }
    (void)fputs(table == NULL ? "\nFROM data" : "\nFROM ", out);
    for (const char *part = table; part != NULL;) {
        const size_t length = strcspn(part, ".");
        quote(out, '"', part, length);
        (void)fputs(part[length] == '.' ? "." : "", out);
        part = part[length] == '.' ? part + length + 1 : NULL;
    }
    (void)fputs(" AS t", out);
}

/* SQLite and DuckDB would read one column for both. */
static steadfit_status refuse_twins(const json_t *inputs, steadfit_error *error) {
    for (size_t k = 0; k < json_array_size(inputs); k++) {
        const char *name = text_at(sf_at(inputs, k), "name");
        for (size_t j = 0; j < k; j++) {
            const char *other = text_at(sf_at(inputs, j), "name");
            if (strcasecmp(name, other) == 0 && strcmp(name, other) != 0) {
                return SF_FAIL(
                    error, STEADFIT_BAD_ARGUMENT,
                    "SQL may not tell the columns '%s' and '%s' apart; rename one, and fit again",
                    sf_excerpt_of_string(other).text, sf_excerpt_of_string(name).text);
            }
        }
    }
    return STEADFIT_OK;
}

steadfit_status sf_write_sql(FILE *out, const json_t *formula, const steadfit_options *options,
                             steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    const json_t *steps = json_object_get(formula, "steps");
    const size_t count = json_array_size(steps);
    const size_t values = 1 + count + json_array_size(json_object_get(formula, "inputs"));
    const size_t results = 1 + json_array_size(json_object_get(formula, "results"));
    if (values > MOST_COLUMNS || results > MOST_COLUMNS) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "the query would have %zu columns, and a database may refuse more than %d; "
                       "export to C or ONNX, or keep fewer features with --l1",
                       values > results ? values : results, MOST_COLUMNS);
    }
    SF_TRY(refuse_twins(json_object_get(formula, "inputs"), error));
    int *depths = SF_NEW(&memory, int, (int64_t)count);
    int deepest = 0;
    if (depths == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (size_t k = 0; k < count; k++) {
        depths[k] = 1 + depth_of(sf_at(steps, k), depths);
        deepest = depths[k] > deepest ? depths[k] : deepest;
    }
    /* Without an exponent, a number is a decimal to DuckDB. */
    sf_writer writer = {
        .out = out, .operations = OPERATIONS, .whole_ending = "e0", .plain_ending = "e0"};
    write_results(&writer, formula);
    for (int depth = deepest; depth > 0; depth--) {
        (void)fputs("\nFROM (SELECT *", out);
        for (size_t k = 0; k < count; k++) {
            if (depths[k] == depth) {
                sf_write(&writer, ",\n    @", sf_at(steps, k));
                (void)fprintf(out, " AS step%zu", k);
            }
        }
    }
    write_source(&writer, formula, options->export.table);
    /* An OFFSET keeps a database from computing a subquery's values anew wherever they are used. */
    for (int depth = 0; depth <= deepest; depth++) {
        (void)fprintf(out, "\nLIMIT 1000000000000000000 OFFSET 0) AS stage%d", depth);
    }
    (void)fputc('\n', out);
    return writer.has_failed ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK;
}
