#include "io/formats.h"

#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "dataset/schema.h"
#include "io/libsvm.h"
#include "model/model.h"
#include "options/table.h"

static bool starts_with(const sf_buffer *head, const char *magic) {
    return head->size >= strlen(magic) && memcmp(head->start, magic, strlen(magic)) == 0;
}

#define TO_CSV(call) "; save it as CSV, as with pandas: " call ".to_csv(NEW, index=False)"

static const char *other_format(const sf_buffer *head) {
    static const char *const FORMATS[][2] = {
        {"\xff\xfe", "is UTF-16 or UTF-32 text; give --encoding utf-16 or --encoding utf-32"},
        {"\xfe\xff", "is UTF-16 or UTF-32 text; give --encoding utf-16 or --encoding utf-32"},
        {"PK\3\4", "is a zip archive or a workbook; unpack it, or save the sheet as CSV"},
        {"\xd0\xcf\x11\xe0", "is an old Excel workbook; save the sheet as CSV"},
        {"PAR1\x15", "is a Parquet file" TO_CSV("pandas.read_parquet(FILE)")},
        {"ARROW1", "is a Feather or Arrow file" TO_CSV("pandas.read_feather(FILE)")},
        {"\x93NUMPY", "is a NumPy .npy file" TO_CSV("pandas.DataFrame(numpy.load(FILE))")}};
    for (size_t k = 0; k < sizeof FORMATS / sizeof *FORMATS; k++) {
        if (starts_with(head, FORMATS[k][0])) {
            return FORMATS[k][1];
        }
    }
    return NULL;
}

/* Its first line that is no comment declares a relation. */
static bool is_arff(const sf_buffer *head) {
    const char *at = head->start;
    const char *end = at + head->size;
    for (bool in_comment = false; at < end; at++) {
        in_comment = *at == '%' || (in_comment && !sf_is_line_end(*at));
        if (!in_comment && !sf_is_blank(*at) && !sf_is_line_end(*at)) {
            break;
        }
    }
    const size_t length = strlen("@relation");
    return (size_t)(end - at) > length && sf_cell_is_spelled((sf_cell){at, length}, "@relation");
}

static steadfit_status require_text(sf_reader *reader) {
    enum { HEAD_BYTES = 512 };
    const sf_buffer *head = &reader->ahead;
    const char *fault = head->size == 0 ? "is empty" : other_format(head);
    if (fault == NULL && is_arff(head)) {
        fault = "is an ARFF file; keep only its rows, as with sed '1,/^@data/Id; /^%/d', and give "
                "--no-header and the target's number";
    } else if (fault == NULL &&
               memchr(head->start, 0, head->size < HEAD_BYTES ? head->size : HEAD_BYTES) != NULL) {
        fault = "holds NUL bytes, so it is neither a LIBSVM file nor a table in UTF-8; if it is "
                "text, give its --encoding";
    }
    if (fault != NULL) {
        return SF_FAIL(reader->run->error, STEADFIT_BAD_DATA, "%s %s", reader->data->name, fault);
    }
    if (starts_with(head, "\xef\xbb\xbf")) {
        sf_reader_skip(reader, strlen("\xef\xbb\xbf"), 0);
    }
    return STEADFIT_OK;
}

static bool starts_entry(const char *text) {
    const size_t digits = strspn(text, "0123456789");
    return (digits > 0 && text[digits] == ':') || strncmp(text, "qid:", strlen("qid:")) == 0;
}

/* The first line with more than a label decides. Where its shape leaves doubt, as "1 abc" or
 * "Exported 12:30" do, the user's options and the model say what to expect. */
static sf_origin recognise_format(const sf_buffer *head, bool expects_table) {
    const char *const end = (const char *)head->start + head->size;
    bool all_numbers = true;
    for (const char *at = head->start; at < end; at += strcspn(at, "\r\n") + 1) {
        at += strspn(at, " \t");
        const size_t length = strcspn(at, " \t\r\n#");
        const char *next = at + length + strspn(at + length, " \t");
        if (length == 0) {
            continue;
        }
        double number = 0;
        const bool is_number = sf_parse_number(at, length, &number);
        const bool has_entry = starts_entry(at) || starts_entry(next);
        if (has_entry && (is_number || !expects_table)) {
            return SF_FROM_LIBSVM;
        }
        all_numbers &= is_number;
        if (strcspn(at, ",;\"") < length || !(sf_is_line_end(*next) || *next == '#')) {
            break;
        }
    }
    return all_numbers && !expects_table ? SF_FROM_LIBSVM : SF_FROM_TABLE;
}

/* All that bear on reading are for tables, but for these. A switch may be given as false. */
static const char *table_option_given(const steadfit_options *options) {
    for (const sf_option *option = sf_reading_group.options; option->name != NULL; option++) {
        const json_t *given = json_object_get(options->given, option->name);
        if (given != NULL && !json_is_false(given) && strcmp(option->name, "format") != 0 &&
            strcmp(option->name, "encoding") != 0 && strcmp(option->name, "group") != 0 &&
            strcmp(option->name, "first-index") != 0) {
            return option->name;
        }
    }
    return NULL;
}

static steadfit_status detect_format(sf_reader *reader, const steadfit_options *options) {
    steadfit_error *error = reader->run->error;
    steadfit_data *data = reader->data;
    const steadfit_model *model = reader->model;
    const char *table_option = table_option_given(options);
    const bool model_is_table =
        model != NULL && model->schema != NULL && model->schema->origin == SF_FROM_TABLE;
    if (reader->options->format != SF_FORMAT_BY_CONTENT) {
        data->origin = reader->options->format == SF_FORMAT_CSV ? SF_FROM_TABLE : SF_FROM_LIBSVM;
    } else {
        /* The string functions need a NUL, after the line feed that follows the text. */
        if (!sf_buffer_append(&reader->ahead, "\n", 2)) {
            return SF_OUT_OF_MEMORY(error);
        }
        reader->ahead.size -= 2;
        data->origin = recognise_format(&reader->ahead, model_is_table || table_option != NULL);
    }
    const bool is_table = data->origin == SF_FROM_TABLE;
    if (model != NULL && is_table != model_is_table) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       is_table ? "%s is a table, but the model was not trained on one, so it has "
                                  "no column names to match"
                                : "%s is a LIBSVM file, but the model was trained on a table",
                       data->name);
    }
    if (!is_table && table_option != NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--%s is for tables, and %s is a LIBSVM file",
                       table_option, data->name);
    }
    if (is_table && sf_options_given(options, "first-index")) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "--first-index is for LIBSVM files, and %s is a table", data->name);
    }
    data->schema = sf_schema_create(data->origin);
    if (data->schema != NULL) {
        data->schema->encoding = sf_schema_keep(data->schema, reader->options->encoding);
    }
    return data->schema == NULL || data->schema->memory.failed ? SF_OUT_OF_MEMORY(error)
                                                               : STEADFIT_OK;
}

steadfit_status sf_read_text(sf_reader *reader, const steadfit_options *options) {
    SF_TRY(require_text(reader));
    SF_TRY(detect_format(reader, options));
    return reader->data->origin == SF_FROM_TABLE ? sf_table_read(reader, options)
                                                 : sf_libsvm_read(reader, options);
}
