/* A model's predictions as a formula, from which every export is written.
 *
 *   "width"    0 for a table; or else a row's features, which are its first numbers
 *   "numbers"  the names of a row's other numbers, in order
 *   "texts"    the names of its texts
 *   "id"       the column that predictions repeat, if there is one
 *   "missing"  {"texts", "numbers"} that stand for no value in a column of numbers
 *   "inputs"   how each of those becomes a number; see below
 *   "steps"    expressions that later ones use
 *   "results"  {"name", "value"}, as `predict` prints them; with "classes", the value is a position
 *
 * An input has a "name", a "place" among the numbers or the texts, and a "kind":
 *
 *   "number"  the cell, in days if "is_date"; if it is missing, "fill", or NaN without one
 *   "gap"     1 if such a cell is missing, and otherwise 0
 *   "level"   the position that "spellings" gives the text, or else "other", or "missing". If
 *             "is_loose", both are compared in lower case, and without spaces, tabs, underscores
 *             and final periods; "exact" then has the levels that a runtime may lower otherwise.
 *
 * An expression is a number, or a list:
 *
 *   ["input", k]  ["step", k]
 *   ["+", a, ...]  ["*", a, b]  ["-", a, b]  ["/", a, b]  ["max", a, ...]
 *   ["exp", a]  ["ln", a]  ["sqrt", a]  ["floor", a]
 *   ["clamp", a, low, high]
 *   ["dot", [input's number, ...], [weight, ...]]
 *   ["rank", a, [number, ...]]   how many of the rising numbers are below a
 *   ["table", k, [number, ...]]  the one at position k, from 0
 *   ["find", a, b, ...]          the position of the first of b, ... that equals a */
#ifndef SF_EXPORT_FORMULA_H
#define SF_EXPORT_FORMULA_H

#include <jansson.h>

#include "dataset/schema.h"
#include "model/model.h"

/* Refuses, by name, what no formula can hold. */
steadfit_status sf_formula_of(const steadfit_model *model, const steadfit_options *options,
                              json_t **formula, steadfit_error *error);

/* ---- spellings.c ----------------------------------------------------------------------- */

/* A category's input, without its name and place. A position is that of the feature that the text
 * sets among the column's, or their count if it sets none. */
steadfit_status sf_level_input(const steadfit_model *model, const sf_column *column,
                               const json_t *missing_texts, json_t **input, steadfit_error *error);

/* The formula's "missing". */
steadfit_status sf_missing_cells(const sf_schema *schema, json_t **missing, steadfit_error *error);

#endif
