/* Arrays, sparse matrices and tables, as data sets. */
#include "module.h"

#include <string.h>

typedef struct shape {
    Py_ssize_t rows;
    Py_ssize_t columns;
    PyObject *parts[4];
} shape;

static bool read_shape(PyObject *rows, const char **kind, shape *given) {
    *given = (shape){.parts = {Py_None, Py_None, Py_None, Py_None}};
    return PyArg_ParseTuple(rows, "snnO|OOO", kind, &given->rows, &given->columns, &given->parts[0],
                            &given->parts[1], &given->parts[2], &given->parts[3]);
}

static steadfit_type float_type(array values) {
    return values.item_size == 4 ? STEADFIT_FLOAT32 : STEADFIT_FLOAT64;
}

static steadfit_type integer_type(array values) {
    return values.item_size == 4 ? STEADFIT_INT32 : STEADFIT_INT64;
}

static bool borrow_integers(call *self, PyObject *object, Py_ssize_t least, array *borrowed) {
    if (!call_borrow(self, object, least, borrowed)) {
        return false;
    }
    if (borrowed->item_size != 4 && borrowed->item_size != 8) {
        PyErr_SetString(PyExc_ValueError, "indices must have 32 or 64 bits");
        return false;
    }
    return true;
}

static bool set_dense(call *self, const shape *given) {
    array values;
    return call_borrow(self, given->parts[0], given->rows * given->columns, &values) &&
           CALL(self,
                steadfit_data_from_dense(given->rows, given->columns, float_type(values),
                                         values.start, self->options, &self->data, &self->error));
}

static bool set_csr(call *self, const shape *given) {
    array offsets;
    array indices;
    array values;
    if (!borrow_integers(self, given->parts[0], given->rows + 1, &offsets) ||
        offsets.start == NULL) {
        return false;
    }
    const Py_ssize_t entries = offsets.item_size == 4
                                   ? ((const int32_t *)offsets.start)[given->rows]
                                   : ((const int64_t *)offsets.start)[given->rows];
    return borrow_integers(self, given->parts[1], entries, &indices) &&
           call_borrow(self, given->parts[2], entries, &values) &&
           CALL(self, steadfit_data_from_csr(given->rows, given->columns, integer_type(offsets),
                                             offsets.start, integer_type(indices), indices.start,
                                             float_type(values), values.start, self->options,
                                             &self->data, &self->error));
}

static const char TABLE[] = "steadfit.table";

static void free_table(PyObject *capsule) {
    steadfit_table_free(PyCapsule_GetPointer(capsule, TABLE));
}

PyObject *hold_stream(PyObject *module, PyObject *capsule) {
    (void)module;
    SCOPED_CALL(self);
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
    steadfit_table *table = NULL;
    if (stream == NULL || !CALL(&self, steadfit_table_from_arrow(stream, &table, &self.error))) {
        return NULL;
    }
    PyObject *held = PyCapsule_New(table, TABLE, free_table);
    if (held == NULL) {
        steadfit_table_free(table);
        return NULL;
    }
    PyObject *names = PyList_New(0);
    for (int32_t j = 0; names != NULL && j < table->field_count; j++) {
        append(&names, PyUnicode_FromString(table->fields[j].name));
    }
    return Py_BuildValue("NLN", held, (long long)table->rows, names);
}

static bool take_held_field(PyObject *tuple, steadfit_field *field) {
    const char *name = NULL;
    PyObject *held = NULL;
    int position = 0;
    const steadfit_table *table = PyArg_ParseTuple(tuple, "sOi", &name, &held, &position)
                                      ? PyCapsule_GetPointer(held, TABLE)
                                      : NULL;
    if (table != NULL) {
        *field = table->fields[position];
        field->name = name;
    }
    return table != NULL;
}

/* NumPy's arrays are laid out as Arrow's are, but for their stride. */
static bool take_array_field(call *self, PyObject *tuple, Py_ssize_t rows, steadfit_field *field) {
    struct {
        struct ArrowArray cells, levels;
        const void *cell_buffers[2], *level_buffers[2];
    } *own = call_allocate(self, 1, sizeof *own);
    PyObject *parts[3] = {NULL};
    int kind = 0;
    array cells;
    array valid;
    if (own == NULL ||
        !PyArg_ParseTuple(tuple, "sOsOOi", &field->name, &parts[0], &field->format, &parts[1],
                          &parts[2], &kind) ||
        !call_borrow_strided(self, parts[0], rows, &cells) ||
        !call_borrow(self, parts[1], (rows + 7) / 8, &valid)) {
        return false;
    }
    own->cell_buffers[0] = valid.start;
    own->cell_buffers[1] = cells.start;
    own->cells = (struct ArrowArray){.length = rows,
                                     .null_count = -1,
                                     .n_buffers = 2,
                                     .buffers = own->cell_buffers,
                                     .dictionary = &own->levels};
    field->levels = (steadfit_levels)kind;
    field->stride = cells.stride;
    field->chunk_count = 1;
    field->chunks = &own->cells;
    if (parts[2] == Py_None) {
        return true;
    }
    field->dictionary_format = STEADFIT_C_STRINGS;
    own->level_buffers[1] = call_texts(self, parts[2]);
    own->levels = (struct ArrowArray){
        .length = PyTuple_Size(parts[2]), .n_buffers = 2, .buffers = own->level_buffers};
    return own->level_buffers[1] != NULL;
}

static bool add_sparse_columns(call *self, const shape *given, steadfit_table *table) {
    const char *kind = NULL;
    shape more;
    array positions;
    table->sparse_names = call_texts(self, given->parts[2]);
    if (table->sparse_names == NULL || !read_shape(given->parts[1], &kind, &more) ||
        !call_borrow(self, given->parts[3], more.columns, &positions) || !set_csr(self, &more)) {
        return false;
    }
    table->sparse = self->data;
    table->sparse_positions = positions.start;
    return true;
}

static bool set_table(call *self, const shape *given, const steadfit_model *model) {
    steadfit_field *fields = call_allocate(self, given->columns, sizeof *fields);
    for (Py_ssize_t j = 0; fields != NULL && j < given->columns; j++) {
        PyObject *tuple = PyTuple_GetItem(given->parts[0], j);
        if (tuple == NULL ||
            !(PyTuple_Size(tuple) == 3 ? take_held_field(tuple, &fields[j])
                                       : take_array_field(self, tuple, given->rows, &fields[j]))) {
            return false;
        }
    }
    steadfit_table table = {
        .rows = given->rows, .field_count = (int32_t)given->columns, .fields = fields};
    if (fields == NULL ||
        (given->parts[1] != Py_None && !add_sparse_columns(self, given, &table))) {
        return false;
    }
    steadfit_data *sparse = self->data;
    self->data = NULL;
    const bool made = CALL(
        self, steadfit_data_from_table(&table, self->options, model, &self->data, &self->error));
    steadfit_data_free(sparse);
    return made;
}

bool call_set_rows(call *self, PyObject *rows, const steadfit_model *model) {
    const char *kind = NULL;
    shape given;
    if (!read_shape(rows, &kind, &given)) {
        return false;
    }
    if (strcmp(kind, "table") == 0) {
        return set_table(self, &given, model);
    }
    return strcmp(kind, "csr") == 0 ? set_csr(self, &given) : set_dense(self, &given);
}

bool call_set_offsets(call *self, PyObject *offsets) {
    array borrowed;
    return offsets == Py_None ||
           (call_borrow(self, offsets, steadfit_data_rows(self->data), &borrowed) &&
            CALL(self, steadfit_data_set_offsets(self->data, borrowed.start, &self->error)));
}
