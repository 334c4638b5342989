/* Arrays, sparse matrices and tables, as data sets. */
#include "call.h"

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

static bool read_column(call *self, PyObject *tuple, Py_ssize_t rows, steadfit_column *column) {
    PyObject *cells = NULL;
    PyObject *levels = NULL;
    array borrowed;
    if (tuple == NULL || !PyArg_ParseTuple(tuple, "sOO", &column->name, &cells, &levels) ||
        !call_borrow(self, cells, rows, &borrowed)) {
        return false;
    }
    if (levels == Py_None) {
        column->numbers = borrowed.start;
        return true;
    }
    column->codes = borrowed.start;
    column->levels = call_texts(self, levels);
    column->level_count = (int32_t)PyTuple_Size(levels);
    return column->levels != NULL;
}

static bool set_sparse_table(call *self, const shape *given, const steadfit_column *columns,
                             const steadfit_model *model) {
    const char **names = call_texts(self, given->parts[2]);
    const char *kind = NULL;
    shape more;
    array positions;
    if (names == NULL || !read_shape(given->parts[1], &kind, &more) ||
        !call_borrow(self, given->parts[3], more.columns, &positions) || !set_csr(self, &more)) {
        return false;
    }
    steadfit_data *sparse = self->data;
    self->data = NULL;
    const bool made =
        CALL(self, steadfit_data_from_sparse_columns((int32_t)given->columns, columns, sparse,
                                                     names, positions.start, self->options, model,
                                                     &self->data, &self->error));
    steadfit_data_free(sparse);
    return made;
}

static bool set_table(call *self, const shape *given, const steadfit_model *model) {
    steadfit_column *columns = call_allocate(self, given->columns, sizeof *columns);
    for (Py_ssize_t j = 0; columns != NULL && j < given->columns; j++) {
        if (!read_column(self, PyTuple_GetItem(given->parts[0], j), given->rows, &columns[j])) {
            return false;
        }
    }
    if (columns != NULL && given->parts[1] != Py_None) {
        return set_sparse_table(self, given, columns, model);
    }
    return columns != NULL &&
           CALL(self, steadfit_data_from_columns(given->rows, (int32_t)given->columns, columns,
                                                 self->options, model, &self->data, &self->error));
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
