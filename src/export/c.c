/* A formula as one file of C99, which needs only libm. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "export/writer.h"

static const char HEAD[] =
    "/* A model from steadfit " STEADFIT_VERSION ". Link with -lm, and never use -ffast-math.\n"
    " *\n"
    " * `numbers` has model_width features, and then a number for each of model_numbers. A missing "
    "one\n"
    " * is NAN, and a date is in days since 1970-01-01 UTC. `texts` has UTF-8 for each of "
    "model_texts,\n"
    " * or NULL. `results` gets a number for each of model_results. Those three lists end with "
    "NULL.\n"
    " * Returns 0 if some result is not finite, and otherwise 1. Threads may call it at once.\n"
    " *\n"
    " *     int model_predict(const double *numbers, const char *const *texts, double *results);\n"
    " *\n"
    " * The name of the class that results[k] stands for, or NULL if that is a number:\n"
    " *\n"
    " *     const char *model_class(const double *results, int k);\n"
    " *\n"
    " * To link several models, give each its own names: '-DMODEL(name)=churn_##name'. */\n"
    "#include <math.h>\n#include <stddef.h>\n#include <stdlib.h>\n#include <string.h>\n\n"
    "#ifndef MODEL\n#define MODEL(name) model_##name\n#endif\n\n";

/* Inline, so that one that goes unused draws no warning. */
static const char HELPERS[] =
    "static inline int compare(const void *text, const void *entry) {\n"
    "    return strcmp((const char *)text, ((const spelling *)entry)->text);\n"
    "}\n\n"
    "static inline double level(const char *text, int is_loose, const spelling *spellings,\n"
    "                           size_t count, int other, int missing) {\n"
    "    char key[LONGEST_SPELLING + 2];\n"
    "    size_t length = 0, end = 0;\n"
    "    if (text == NULL) return missing;\n"
    "    for (const char *at = text; is_loose && *at != 0; at++) {\n"
    "        if (*at == ' ' || *at == '\\t' || *at == '_') continue;\n"
    "        if (length > LONGEST_SPELLING && *at != '.') return other;\n"
    "        if (length > LONGEST_SPELLING) continue;\n"
    "        key[length++] = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);\n"
    "        if (*at != '.') end = length;\n"
    "    }\n"
    "    key[end] = 0;\n"
    "    const void *found = bsearch(is_loose ? key : text, spellings, count, sizeof *spellings, "
    "compare);\n"
    "    return found != NULL ? ((const spelling *)found)->position : other;\n"
    "}\n\n"
    "static inline double clamp(double a, double low, double high) {\n"
    "    return a < low ? low : a > high ? high : a;\n"
    "}\n\n"
    "static inline double rank(double a, const double *rising, int count) {\n"
    "    int below = 0;\n"
    "    while (below < count && rising[below] < a) below++;\n"
    "    return below;\n"
    "}\n\n"
    "static inline double dot(const double *values, const int *places, const double *weights, int "
    "count) {\n"
    "    double sum = 0;\n"
    "    for (int k = 0; k < count; k++) sum += weights[k] * values[places[k]];\n"
    "    return sum;\n"
    "}\n\n";

/* Octal escapes end after three digits, and a question mark could start a trigraph. */
static void write_text(FILE *out, const char *text) {
    (void)fputc('"', out);
    for (const unsigned char *at = (const unsigned char *)text; *at != 0; at++) {
        (void)fprintf(out, *at < ' ' || *at > '~' || strchr("\"\\?", *at) != NULL ? "\\%03o" : "%c",
                      *at);
    }
    (void)fputc('"', out);
}

/* Defines an array, with one item to spare since it may not be empty, and writes its name. */
static void write_constant(sf_writer *writer, const char *type, const json_t *list) {
    sf_writer definition = *writer;
    definition.out = writer->constants;
    (void)fprintf(definition.out, "static const %s constant%lld[] = {", type,
                  (long long)writer->constant_count);
    for (size_t k = 0; k < json_array_size(list); k++) {
        (void)fputs(k % 4 == 0 ? "\n    " : " ", definition.out);
        if (json_is_integer(sf_at(list, k))) {
            (void)fprintf(definition.out, "%lld,", json_integer_value(sf_at(list, k)));
        } else {
            sf_write(&definition, "@,", sf_at(list, k));
        }
    }
    (void)fputs(" 0};\n", definition.out);
    (void)fprintf(writer->out, "constant%lld", (long long)writer->constant_count++);
}

/* ---- Operations ------------------------------------------------------------------------ */

static void write_reference(sf_writer *writer, const json_t *e) {
    (void)fprintf(writer->out, "%ss[%lld]", json_string_value(sf_at(e, 0)),
                  json_integer_value(sf_at(e, 1)));
}

static void write_logarithm(sf_writer *writer, const json_t *e) {
    sf_write(writer, "log(@)", sf_at(e, 1));
}

static void write_clamp(sf_writer *writer, const json_t *e) {
    sf_write(writer, "clamp(@, @, @)", sf_at(e, 1), sf_at(e, 2), sf_at(e, 3));
}

static void write_max(sf_writer *writer, const json_t *e) {
    const size_t last = json_array_size(e) - 1;
    for (size_t k = 1; k <= last; k++) {
        sf_write(writer, k < last ? "fmax(@, " : "@", sf_at(e, k));
    }
    for (size_t k = 1; k < last; k++) {
        sf_write(writer, ")");
    }
}

static void write_dot(sf_writer *writer, const json_t *e) {
    sf_write(writer, "dot(inputs, ");
    write_constant(writer, "int", sf_at(e, 1));
    sf_write(writer, ", ");
    write_constant(writer, "double", sf_at(e, 2));
    (void)fprintf(writer->out, ", %zu)", json_array_size(sf_at(e, 1)));
}

static void write_rank(sf_writer *writer, const json_t *e) {
    sf_write(writer, "rank(@, ", sf_at(e, 1));
    write_constant(writer, "double", sf_at(e, 2));
    (void)fprintf(writer->out, ", %zu)", json_array_size(sf_at(e, 2)));
}

static void write_table(sf_writer *writer, const json_t *e) {
    write_constant(writer, "double", sf_at(e, 2));
    sf_write(writer, "[(int)@]", sf_at(e, 1));
}

static void write_find(sf_writer *writer, const json_t *e) {
    sf_write(writer, "(");
    for (size_t k = 2; k < json_array_size(e); k++) {
        sf_write(writer, "@ == @ ? # :\n        ", sf_at(e, 1), sf_at(e, k), (double)k - 2);
    }
    sf_write(writer, "NAN)");
}

static const sf_operation OPERATIONS[] = {{"input", write_reference}, {"step", write_reference},
                                          {"ln", write_logarithm},    {"clamp", write_clamp},
                                          {"max", write_max},         {"dot", write_dot},
                                          {"rank", write_rank},       {"table", write_table},
                                          {"find", write_find},       {0}};

/* ---- Inputs ---------------------------------------------------------------------------- */

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Returns the length of its longest spelling. */
static size_t write_level(sf_writer *writer, const json_t *input) {
    json_t *spellings = json_object_get(input, "spellings");
    const char **texts = calloc(json_object_size(spellings) + 1, sizeof *texts);
    size_t count = 0;
    size_t longest = 0;
    if (texts == NULL) {
        writer->has_failed = true;
        return 0;
    }
    for (void *at = json_object_iter(spellings); at != NULL;
         at = json_object_iter_next(spellings, at)) {
        texts[count++] = json_object_iter_key(at);
    }
    qsort((void *)texts, count, sizeof *texts, by_text);
    (void)fprintf(writer->constants, "static const spelling constant%lld[] = {",
                  (long long)writer->constant_count);
    for (size_t k = 0; k < count; k++) {
        (void)fputs("\n    {", writer->constants);
        write_text(writer->constants, texts[k]);
        (void)fprintf(writer->constants, ", %lld},", sf_integer_of(spellings, texts[k]));
        longest = strlen(texts[k]) > longest ? strlen(texts[k]) : longest;
    }
    (void)fputs(" {NULL, 0}};\n", writer->constants);
    (void)fprintf(writer->out, "level(texts[%lld], %d, constant%lld, %zu, %lld, %lld)",
                  sf_integer_of(input, "place"), true_at(input, "is_loose"),
                  (long long)writer->constant_count++, count, sf_integer_of(input, "other"),
                  sf_integer_of(input, "missing"));
    free((void *)texts);
    return longest;
}

static void write_number(sf_writer *writer, const json_t *input, const json_t *missing) {
    const long long place = sf_integer_of(input, "place");
    const json_t *fill = json_object_get(input, "fill");
    (void)fprintf(writer->out, "isnan(numbers[%lld])", place);
    for (size_t k = 0; k < json_array_size(missing) && !true_at(input, "is_date"); k++) {
        (void)fprintf(writer->out, " || numbers[%lld]", place);
        sf_write(writer, " == @", sf_at(missing, k));
    }
    if (strcmp(text_at(input, "kind"), "gap") == 0) {
        sf_write(writer, " ? 1 : 0");
    } else {
        sf_write(writer, fill != NULL ? " ? @" : " ? NAN", fill);
        (void)fprintf(writer->out, " : numbers[%lld]", place);
    }
}

/* ---- The file -------------------------------------------------------------------------- */

static void write_names(FILE *out, const char *declaration, const json_t *list) {
    (void)fputs(declaration, out);
    for (size_t k = 0; k < json_array_size(list); k++) {
        const json_t *item = sf_at(list, k);
        (void)fputs("\n    ", out);
        write_text(out, json_is_string(item) ? json_string_value(item) : text_at(item, "name"));
        (void)fputc(',', out);
    }
    (void)fputs(" NULL};\n", out);
}

static void write_classes(FILE *out, const json_t *results) {
    (void)fputs("\nconst char *MODEL(class)(const double *results, int k) {\n", out);
    for (size_t k = 0; k < json_array_size(results); k++) {
        const json_t *classes = json_object_get(sf_at(results, k), "classes");
        if (classes != NULL) {
            (void)fprintf(out, "    if (k == %zu && !isnan(results[k])) {\n", k);
            write_names(out, "    static const char *const names[] = {", classes);
            (void)fputs("    return names[(int)results[k]];\n    }\n", out);
        }
    }
    (void)fputs("    (void)results, (void)k;\n    return NULL;\n}\n", out);
}

/* Returns the length of the longest spelling. */
static size_t write_function(sf_writer *writer, const json_t *formula) {
    const json_t *inputs = json_object_get(formula, "inputs");
    const json_t *steps = json_object_get(formula, "steps");
    const json_t *results = json_object_get(formula, "results");
    FILE *out = writer->out;
    size_t longest = 0;
    (void)fprintf(
        out,
        "\nint MODEL(predict)(const double *numbers, const char *const *texts, double *results) {\n"
        "    double inputs[%zu], steps[%zu];\n    (void)numbers, (void)texts;\n",
        json_array_size(inputs) + 1, json_array_size(steps));
    for (size_t k = 0; k < json_array_size(inputs); k++) {
        (void)fprintf(out, "    inputs[%zu] = ", k);
        if (strcmp(text_at(sf_at(inputs, k), "kind"), "level") == 0) {
            const size_t own = write_level(writer, sf_at(inputs, k));
            longest = own > longest ? own : longest;
        } else {
            write_number(writer, sf_at(inputs, k),
                         json_object_get(json_object_get(formula, "missing"), "numbers"));
        }
        (void)fputs(";\n", out);
    }
    for (size_t k = 0; k < json_array_size(steps); k++) {
        (void)fprintf(out, "    steps[%zu] = ", k);
        sf_write(writer, "@;\n", sf_at(steps, k));
    }
    for (size_t k = 0; k < json_array_size(results); k++) {
        (void)fprintf(out, "    results[%zu] = ", k);
        sf_write(writer, "@;\n", json_object_get(sf_at(results, k), "value"));
    }
    (void)fprintf(out,
                  "    int are_finite = 1;\n"
                  "    for (int k = 0; k < %zu; k++) are_finite &= isfinite(results[k]) != 0;\n"
                  "    return are_finite;\n}\n",
                  json_array_size(results));
    return longest;
}

steadfit_status sf_write_c(FILE *out, const json_t *formula, const steadfit_options *options,
                           steadfit_error *error) {
    (void)options;
    char *function = NULL;
    size_t size = 0;
    sf_writer writer = {.out = open_memstream(&function, &size),
                        .operations = OPERATIONS,
                        .whole_ending = ".0",
                        .plain_ending = "",
                        .constants = out};
    if (writer.out == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    (void)fprintf(out, "%sconst long MODEL(width) = %lld;\n", HEAD,
                  sf_integer_of(formula, "width"));
    write_names(out, "const char *const MODEL(numbers)[] = {", json_object_get(formula, "numbers"));
    write_names(out, "const char *const MODEL(texts)[] = {", json_object_get(formula, "texts"));
    write_names(out, "const char *const MODEL(results)[] = {", json_object_get(formula, "results"));
    write_classes(out, json_object_get(formula, "results"));
    (void)fputs("\ntypedef struct { const char *text; int position; } spelling;\n\n", out);
    const size_t longest = write_function(&writer, formula);
    const bool is_whole = (ferror(writer.out) | fclose(writer.out)) == 0 && !writer.has_failed;
    (void)fprintf(out, "\nenum { LONGEST_SPELLING = %zu };\n\n%s%s", longest, HELPERS,
                  is_whole ? function + 1 : "");
    free(function);
    return is_whole ? STEADFIT_OK : SF_OUT_OF_MEMORY(error);
}
