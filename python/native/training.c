/* Fits and audits. */
#include "module.h"

static bool set_targets(call *self, PyObject *targets, PyObject *names) {
    array borrowed;
    if (!call_borrow(self, targets, steadfit_data_rows(self->data), &borrowed)) {
        return false;
    }
    if (names == Py_None) {
        return CALL(self, steadfit_data_set_targets(self->data, borrowed.start, &self->error));
    }
    const char **texts = call_texts(self, names);
    const int32_t count = (int32_t)PyTuple_Size(names);
    return texts != NULL && CALL(self, steadfit_data_set_classes(self->data, borrowed.start, count,
                                                                 texts, &self->error));
}

/* As in _estimator.py. */
enum { WEIGHTS, COUNTS, REPEATS };

/* `targets` may be a tuple of (name, targets, class names). */
static bool set_all_targets(call *self, PyObject *targets, PyObject *names) {
    if (!PyTuple_Check(targets)) {
        return set_targets(self, targets, names);
    }
    for (Py_ssize_t k = 0; k < PyTuple_Size(targets); k++) {
        const char *name = NULL;
        PyObject *own = NULL;
        if (!PyArg_ParseTuple(PyTuple_GetItem(targets, k), "sOO", &name, &own, &names) ||
            !set_targets(self, own, names) ||
            !CALL(self, steadfit_data_add_target(self->data, name, &self->error))) {
            return false;
        }
    }
    return true;
}

static bool set_weights_and_groups(call *self, PyObject *weights, int kind, PyObject *groups) {
    const Py_ssize_t rows = steadfit_data_rows(self->data);
    array weight_array;
    array group_array;
    return call_borrow(self, weights, rows, &weight_array) &&
           call_borrow(self, groups, rows, &group_array) &&
           (weights == Py_None ||
            CALL(self, kind == REPEATS
                           ? steadfit_data_set_repeats(self->data, weight_array.start, &self->error)
                           : steadfit_data_set_weights(self->data, weight_array.start,
                                                       kind == COUNTS, &self->error))) &&
           (groups == Py_None ||
            CALL(self, steadfit_data_set_groups(self->data, group_array.start, &self->error)));
}

/* Each row's cell in the id column, or None without one. */
static PyObject *row_ids(const steadfit_data *data) {
    if (steadfit_data_row_id(data, 0) == NULL) {
        return Py_NewRef(Py_None);
    }
    PyObject *ids = PyList_New(0);
    for (int64_t row = 0; ids != NULL && row < steadfit_data_rows(data); row++) {
        append(&ids, PyUnicode_FromString(steadfit_data_row_id(data, row)));
    }
    return ids;
}

static PyObject *train(PyObject *module, PyObject *arguments) {
    (void)module;
    SCOPED_CALL(self);
    int audits = 0;
    int weight_kind = WEIGHTS;
    PyObject *options = NULL;
    PyObject *table_options = NULL;
    PyObject *rows = NULL;
    PyObject *targets = NULL;
    PyObject *names = NULL;
    PyObject *weights = NULL;
    PyObject *groups = NULL;
    PyObject *offsets = NULL;
    steadfit_model *start = NULL;
    steadfit_model *guess = NULL;
    if (!PyArg_ParseTuple(arguments, "pO!OO!(OO)(Oi)OOO&O&", &audits, &PyDict_Type, &options,
                          &table_options, &PyTuple_Type, &rows, &targets, &names, &weights,
                          &weight_kind, &groups, &offsets, to_model_or_none, &start,
                          to_model_or_none, &guess)) {
        return NULL;
    }
    const bool is_table = table_options != Py_None;
    if (!call_set_options(&self, is_table ? table_options : options) ||
        !call_set_rows(&self, rows, start) || (is_table && !call_set_options(&self, options)) ||
        !set_all_targets(&self, targets, names) || !call_set_offsets(&self, offsets) ||
        !set_weights_and_groups(&self, weights, weight_kind, groups)) {
        return NULL;
    }
    steadfit_options_set_start(self.options, start);
    steadfit_options_set_guess(self.options, guess);
    steadfit_model *model = NULL;
    steadfit_report *report = NULL;
    steadfit_report *effects = NULL;
    if (!CALL(&self, (audits ? steadfit_audit : steadfit_fit)(self.data, self.options, &model,
                                                              &report, &self.error)) ||
        (is_table &&
         !CALL(&self, steadfit_effects(model, self.data, self.options, &effects, &self.error)))) {
        steadfit_report_free(effects);
        steadfit_model_free(model);
        steadfit_report_free(report);
        return NULL;
    }
    return Py_BuildValue("NNNN", wrap_model(model), wrap_report(report),
                         is_table ? wrap_report(effects) : Py_NewRef(Py_None),
                         audits ? row_ids(self.data) : Py_NewRef(Py_None));
}

PyMethodDef training_functions[] = {
    FUNCTION(train, METH_VARARGS),
    {NULL, NULL, 0, NULL},
};
