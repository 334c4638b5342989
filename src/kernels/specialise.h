/* Compiles one loop body for each storage, and picks among the copies once for each call. */
#ifndef SF_KERNELS_SPECIALISE_H
#define SF_KERNELS_SPECIALISE_H

#include "kernels/matrix.h"

/* Instrumenting every copy would take the sanitizers minutes, and check the same code again. */
#ifdef SF_SANITIZED
#define SF_INLINE static inline
#else
#define SF_INLINE static inline __attribute__((always_inline))
#endif

/* A copy whose storage the compiler knows, so that the accessors' branches fold away. */
SF_INLINE sf_matrix sf_matrix_known(const sf_matrix *x, sf_value_type type, bool wide_indices) {
    sf_matrix known = *x;
    known.value_type = type;
    known.wide_indices = wide_indices;
    return known;
}

#define SF_CALL_AS(body, x, type, wide, ...)                                                       \
    body((const sf_matrix[]){sf_matrix_known(x, type, wide)}, __VA_ARGS__)

#define SF_SPECIALISE_DENSE(body, x, ...)                                                          \
    ((x)->value_type == SF_DOUBLES ? SF_CALL_AS(body, x, SF_DOUBLES, false, __VA_ARGS__)           \
                                   : SF_CALL_AS(body, x, SF_FLOATS, false, __VA_ARGS__))

#define SF_SPECIALISE_VALUES(body, x, wide, ...)                                                   \
    ((x)->value_type == SF_DOUBLES  ? SF_CALL_AS(body, x, SF_DOUBLES, wide, __VA_ARGS__)           \
     : (x)->value_type == SF_FLOATS ? SF_CALL_AS(body, x, SF_FLOATS, wide, __VA_ARGS__)            \
                                    : SF_CALL_AS(body, x, SF_ONES, wide, __VA_ARGS__))

#define SF_SPECIALISE_SPARSE(body, x, ...)                                                         \
    ((x)->wide_indices ? SF_SPECIALISE_VALUES(body, x, true, __VA_ARGS__)                          \
                       : SF_SPECIALISE_VALUES(body, x, false, __VA_ARGS__))

/* Calls dense_NAME(x, ...) or sparse_NAME(x, ...), both SF_INLINE, and yields the result. */
#define SF_SPECIALISE(name, x, ...)                                                                \
    (sf_matrix_is_sparse(x) ? SF_SPECIALISE_SPARSE(sparse_##name, x, __VA_ARGS__)                  \
                            : SF_SPECIALISE_DENSE(dense_##name, x, __VA_ARGS__))

#endif
