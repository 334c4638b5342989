#include "io/formats.h"

#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "data/schema.h"
#include "io/libsvm.h"
#include "io/table.h"
#include "model/model.h"
#include "options/options.h"

static bool starts_with(const sf_buffer *head, const char *magic) {
    return head->size >= strlen(magic) && memcmp(head->start, magic, strlen(magic)) == 0;
}

static steadfit_status require_text(sf_reader *reader) {
    enum { HEAD_BYTES = 512 };
    const sf_buffer *head = &reader->ahead;
    const char *fault = NULL;
    if (head->size == 0) {
        fault = "is empty";
    } else if (starts_with(head, "\xff\xfe") || starts_with(head, "\xfe\xff")) {
        fault = "is UTF-16 or UTF-32 text; give --encoding utf-16 or --encoding utf-32";
    } else if (starts_with(head, "PK\3\4")) {
        fault = "is a zip archive or a workbook; unpack it, or save the sheet as CSV";
    } else if (memchr(head->start, 0, head->size < HEAD_BYTES ? head->size : HEAD_BYTES) != NULL) {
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

static const char *table_option_given(const sf_reading_options *options) {
    const char *const names[] = {"target",    "ignore",      "id",       "weight",
                                 "count",     "categorical", "numeric",  "missing",
                                 "separator", "decimal",     "no-header"};
    const bool given[] = {
        options->target != NULL,  options->ignore != NULL,  options->id != NULL,
        options->weight != NULL,  options->count != NULL,   options->categorical != NULL,
        options->numeric != NULL, options->missing != NULL, options->separator != 0,
        options->decimal != 0,    options->no_header};
    for (size_t k = 0; k < sizeof names / sizeof *names; k++) {
        if (given[k]) {
            return names[k];
        }
    }
    return NULL;
}

static steadfit_status settle_format(sf_reader *reader) {
    steadfit_error *error = reader->run->error;
    steadfit_data *data = reader->data;
    const steadfit_model *model = reader->model;
    const char *table_option = table_option_given(reader->options);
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
    data->schema = sf_schema_create(data->origin);
    return data->schema == NULL ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK;
}

steadfit_status sf_read_text(sf_reader *reader, const steadfit_options *options) {
    SF_TRY(require_text(reader));
    SF_TRY(settle_format(reader));
    return reader->data->origin == SF_FROM_TABLE ? sf_table_read(reader, options)
                                                 : sf_libsvm_read(reader);
}
